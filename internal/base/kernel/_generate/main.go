// This program writes the assembly twins of the kernels in ../kernel.go. It is a
// module of its own so that users of batchdedup do not depend on avo.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// As in ../kernel.go.
const (
	golden     = 0x9e3779b97f4a7c15
	mixA, mixB = 0xbf58476d1ce4e5b9, 0x94d049bb133111eb
	shortWord  = 16
	rotation   = 23
	lanes      = 32
	classes    = 4
)

func main() {
	ConstraintExpr("!purego")
	foldAVX512()
	spacesAVX512()
	classifyAVX512()
	hashWordsAVX512()
	shingleAVX512()
	bandAVX512()
	siftAVX512()
	fillAVX512()
	firstNearAVX512()
	foldAVX2()
	spacesAVX2()
	classifyAVX2()
	hashWordsAVX2("hashShortWordsAVX2", narrowAbsorber)
	hashWordsAVX2("hashShortWordsAVX512DQ", wideAbsorber)
	shingleAVX2()
	bandAVX2()
	siftAVX2()
	fillAVX2()
	firstNearAVX2()
	firstNearPairAVX2()
	floatKernels()
	Generate()
}

func function(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func leave() {
	VZEROUPPER()
	RET()
}

// prefetch asks for text well ahead of where a kernel reads, since the processor's own guess ends at each page.
func prefetch(at Mem) { PREFETCHT0(at.Offset(1024)) }

// slice loads a slice parameter.
func slice(name string) (base, length GPVirtual) {
	base, length = GP64(), GP64()
	Load(Param(name).Base(), base)
	Load(Param(name).Len(), length)
	return base, length
}

func pointer(name string) Register { return Load(Param(name).Base(), GP64()) }

func constant(value uint64) GPVirtual {
	r := GP64()
	MOVQ(U64(value), r)
	return r
}

func clone(from Register) GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

// splat fills a vector with a 64-bit pattern.
func splat(v VecVirtual, pattern uint64) VecVirtual {
	VMOVQ(constant(pattern), v.AsX())
	VPBROADCASTQ(v.AsX(), v)
	return v
}

const (
	eachByte  = 0x0101010101010101
	eachDword = 0x0000000100000001
)

// variable is the address of a variable of the Go package.
func variable(name string) Mem {
	address := GP64()
	LEAQ(NewDataAddr(Symbol{Name: "·" + name}, 0), address)
	return Mem{Base: address}
}

// table declares 64 constant bytes.
func table(name string, at func(i int) int) Mem {
	address := GLOBL(name, RODATA|NOPTR)
	for i := 0; i < 64; i += 8 {
		var word uint64
		for j := range 8 {
			word |= uint64(at(i+j)) << (8 * j)
		}
		DATA(i, U64(word))
	}
	return address
}

// pattern declares a vector that repeats 64 bits.
func pattern(name string, bits uint64) Mem {
	return table(name, func(i int) int { return int(byte(bits >> (i % 8 * 8))) })
}

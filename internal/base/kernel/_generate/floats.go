package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// floatLanes is as in ../floats.go.
const floatLanes = 16

// A width is the size of the vector registers for which a kernel of ../floats.go is written.
type width struct {
	name     string
	bytes    int
	register func() VecVirtual
}

var widths = []width{{"AVX512", 64, ZMM}, {"AVX2", 32, YMM}}

func dot(w width) {
	function("sumProducts"+w.name, "func(sums *[16]float64, a, b []float32)")
	out := Mem{Base: Load(Param("sums"), GP64())}
	a, left := slice("a")
	b := pointer("b")
	sums := make([]VecVirtual, floatLanes*8/w.bytes)
	for i := range sums {
		sums[i] = w.register()
		VXORPD(sums[i], sums[i], sums[i])
	}

	Label("lanes")
	for i, sum := range sums {
		x, y := w.register(), w.register()
		VCVTPS2PD(Mem{Base: a, Disp: i * w.bytes / 2}, x)
		VCVTPS2PD(Mem{Base: b, Disp: i * w.bytes / 2}, y)
		VMULPD(y, x, x)
		VADDPD(x, sum, sum)
	}
	ADDQ(U8(4*floatLanes), a)
	ADDQ(U8(4*floatLanes), b)
	SUBQ(U8(floatLanes), left)
	JG(LabelRef("lanes"))
	for i, sum := range sums {
		VMOVUPD(sum, out.Offset(i*w.bytes))
	}
	leave()
}

// highSigns declares, for each distance within a register, the sign bit in the lanes that are the higher of their pair.
func highSigns() (tables []Mem) {
	for half := 1; half < floatLanes; half *= 2 {
		tables = append(tables, table(fmt.Sprint("highSigns", half), func(i int) int {
			if lane := i / 4; i%4 == 3 && lane&half != 0 {
				return 0x80
			}
			return 0
		}))
	}
	return tables
}

// partners returns a register in which each lane has the value of the lane that is half away.
func (w width) partners(v VecVirtual, half int) VecVirtual {
	const neighbours, halves = 0b10_11_00_01, 0b01_00_11_10
	swapped := w.register()
	switch {
	case half == 1:
		VPERMILPS(U8(neighbours), v, swapped)
	case half == 2:
		VPERMILPS(U8(halves), v, swapped)
	case w.bytes == 32:
		VPERM2F128(U8(1), v, v, swapped)
	case half == 4:
		VSHUFF32X4(U8(neighbours), v, v, swapped)
	default:
		VSHUFF32X4(U8(halves), v, v, swapped)
	}
	return swapped
}

func rotate(w width, signTables []Mem) {
	function("rotate"+w.name, "func(values, signs []float32)")
	values, size := slice("values")
	signs := pointer("signs")
	SHLQ(U8(2), size)
	var negate []VecVirtual
	for half := 1; half < w.bytes/4; half *= 2 {
		v := w.register()
		VMOVUPS(signTables[len(negate)], v)
		negate = append(negate, v)
	}

	Comment("First the pairs that lie within one register.")
	at := constant(0)
	Label("register")
	v := w.register()
	VMOVUPS(Mem{Base: values, Index: at, Scale: 1}, v)
	VMULPS(Mem{Base: signs, Index: at, Scale: 1}, v, v)
	for step, high := range negate {
		partners := w.partners(v, 1<<step)
		VXORPS(high, v, v)
		VADDPS(partners, v, v)
	}
	VMOVUPS(v, Mem{Base: values, Index: at, Scale: 1})
	ADDQ(U8(w.bytes), at)
	CMPQ(at, size)
	JL(LabelRef("register"))

	Comment("Then those that are half so many bytes apart. The lower of a pair has that bit of its offset clear.")
	half, highs := constant(uint64(w.bytes)), GP64()
	Label("distance")
	LEAQ(Mem{Base: values, Index: half, Scale: 1}, highs)
	XORQ(at, at)
	Label("pair")
	low, high, sum := w.register(), w.register(), w.register()
	VMOVUPS(Mem{Base: values, Index: at, Scale: 1}, low)
	VMOVUPS(Mem{Base: highs, Index: at, Scale: 1}, high)
	VADDPS(high, low, sum)
	VSUBPS(high, low, high)
	VMOVUPS(sum, Mem{Base: values, Index: at, Scale: 1})
	VMOVUPS(high, Mem{Base: highs, Index: at, Scale: 1})
	LEAQ(Mem{Base: at, Index: half, Scale: 1, Disp: w.bytes}, at)
	ANDNQ(at, half, at)
	CMPQ(at, size)
	JL(LabelRef("pair"))
	ADDQ(half, half)
	CMPQ(half, size)
	JL(LabelRef("distance"))
	leave()
}

func floatKernels() {
	signTables := highSigns()
	for _, w := range widths {
		dot(w)
		rotate(w, signTables)
	}
}

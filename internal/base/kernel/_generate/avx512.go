package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These kernels load and store under masks, so they need no scalar tails.

// lowBits returns min(n, 64) low bits, for n of 0 or more.
func lowBits(n Register) GPVirtual {
	count, mask := constant(64), constant(1<<64-1)
	CMPQ(n, count)
	CMOVQLT(n, count)
	BZHIQ(count, mask, mask)
	return mask
}

func opmask(bits Register) OpmaskVirtual {
	k := K()
	KMOVQ(bits, k)
	return k
}

func maskBits(k Register) GPVirtual {
	bits := GP64()
	KMOVQ(k, bits)
	return bits
}

func load512(from Mem) VecVirtual {
	v := ZMM()
	VMOVDQU64(from, v)
	return v
}

func xorShift512(v VecVirtual, by uint8) {
	shifted := ZMM()
	VPSRLQ(U8(by), v, shifted)
	VPXORQ(shifted, v, v)
}

// mix512 is Mix of ../kernel.go.
func mix512(a, b VecVirtual, hashes ...VecVirtual) {
	for step, shift := range []uint8{30, 27, 31} {
		for _, h := range hashes {
			xorShift512(h, shift)
			if step < 2 {
				VPMULLQ([]VecVirtual{a, b}[step], h, h)
			}
		}
	}
}

func foldAVX512() {
	function("foldAVX512", "func(dst, src []byte, inWord bool) (written, read int)")
	dst := pointer("dst")
	src, left := slice("src")
	carry := GP64()
	Load(Param("inWord"), carry)
	lower := variable("lower")
	lowerLow, lowerHigh, spaces := load512(lower), load512(lower.Offset(64)), splat(ZMM(), ' '*eachByte)
	written, read := constant(0), constant(0)

	Label("block")
	prefetch(Mem{Base: src, Index: read, Scale: 1})
	stop, text, k := lowBits(left), ZMM(), K()
	VMOVDQU8_Z(Mem{Base: src, Index: read, Scale: 1}, opmask(stop), text)
	Comment("Stop at the first byte that is not ASCII, or at the end.")
	VPMOVB2M(text, k)
	NOTQ(stop)
	ORQ(maskBits(k), stop)
	TZCNTQ(stop, stop)
	VPERMI2B(lowerHigh, lowerLow, text)
	Comment("Keep the bytes of words, and the byte after each word.")
	VPCMPB(U8(4), spaces, text, k)
	word, keep := maskBits(k), GP64()
	LEAQ(Mem{Base: carry, Index: word, Scale: 2}, keep)
	ORQ(word, keep)
	BZHIQ(stop, keep, keep)
	SHRQ(U8(63), word)
	MOVQ(word, carry)
	packed := ZMM()
	VMOVDQA64(text, packed)
	VPCOMPRESSB(text, opmask(keep), packed)
	VMOVDQU64(packed, Mem{Base: dst, Index: written, Scale: 1})
	POPCNTQ(keep, keep)
	ADDQ(keep, written)
	CMPQ(stop, U8(64))
	JNE(LabelRef("done"))
	ADDQ(U8(64), read)
	SUBQ(U8(64), left)
	JMP(LabelRef("block"))

	Label("done")
	ADDQ(stop, read)
	Store(written, Return("written"))
	Store(read, Return("read"))
	leave()
}

func spacesAVX512() {
	offsets := table("offsets", func(i int) int { return i })
	function("spacesAVX512", "func(dst []uint32, text []byte) int")
	dst := pointer("dst")
	text, left := slice("text")
	ascending, spaces := load512(offsets), splat(ZMM(), ' '*eachByte)
	base, step, n := splat(ZMM(), 0), splat(ZMM(), 64*eachDword), constant(0)

	Label("block")
	prefetch(Mem{Base: text})
	found, k := ZMM(), K()
	VMOVDQU8_Z(Mem{Base: text}, opmask(lowBits(left)), found)
	VPCMPEQB(spaces, found, k)
	VPCOMPRESSB(ascending, k, found)
	count := maskBits(k)
	POPCNTQ(count, count)
	for quarter := range 4 {
		if quarter == 2 {
			Comment("Words leave at most 32 spaces in a block.")
			CMPQ(count, U8(32))
			JLE(LabelRef("next"))
		}
		wide := ZMM()
		VEXTRACTI32X4(U8(quarter), found, wide.AsX())
		VPMOVZXBD(wide.AsX(), wide)
		VPADDD(base, wide, wide)
		VMOVDQU32(wide, Mem{Base: dst, Index: n, Scale: 4, Disp: 64 * quarter})
	}
	Label("next")
	ADDQ(count, n)
	VPADDD(step, base, base)
	ADDQ(U8(64), text)
	SUBQ(U8(64), left)
	JG(LabelRef("block"))
	Store(n, ReturnIndex(0))
	leave()
}

// classifyAVX512 looks each byte up in both halves of the table, and takes the one that its top bit chooses.
func classifyAVX512() {
	function("classifyBlocksAVX512", "func(dst [][4]uint64, text []byte, table *[256]byte)")
	dst := pointer("dst")
	text, left := slice("text")
	whole := Mem{Base: Load(Param("table"), GP64())}
	var quarters, bits [classes]VecVirtual
	for i := range classes {
		quarters[i] = load512(whole.Offset(64 * i))
		bits[i] = splat(ZMM(), eachByte<<i)
	}

	Label("block")
	prefetch(Mem{Base: text})
	found, high, isHigh := load512(Mem{Base: text}), load512(Mem{Base: text}), K()
	VPMOVB2M(found, isHigh)
	VPERMI2B(quarters[1], quarters[0], found)
	VPERMI2B(quarters[3], quarters[2], high)
	VMOVDQU8(high, isHigh, found)
	for class := range classes {
		k := K()
		VPTESTMB(bits[class], found, k)
		KMOVQ(k, Mem{Base: dst, Disp: 8 * class})
	}
	ADDQ(U8(8*classes), dst)
	ADDQ(U8(64), text)
	SUBQ(U8(64), left)
	JG(LabelRef("block"))
	leave()
}

// hashWordsAVX512 gathers eight words at a time out of 128 bytes with two
// permutes, which is several times faster than a gather instruction.
func hashWordsAVX512() {
	lowBytes := table("lowBytes", func(i int) int { return i & 8 })
	function("hashShortWordsAVX512", "func(dst []uint64, text []byte, edges []uint32) (missed uint64)")
	Doc("hashShortWordsAVX512 hashes up to 64 words, and returns a bit for each that was too long or too far on.")
	dst, left := slice("dst")
	text, size := slice("text")
	edges := pointer("edges")
	spread, within, eight := load512(lowBytes), splat(ZMM(), 0x0706050403020100), splat(ZMM(), 8*eachByte)
	one, longest, window := splat(ZMM(), eachDword), splat(ZMM(), shortWord), splat(ZMM(), 128)
	seed, a, b := splat(ZMM(), golden), splat(ZMM(), mixA), splat(ZMM(), mixB)
	missed, i := constant(0), constant(0)

	Label("group")
	live := opmask(lowBits(left))
	base, origin := GP64(), YMM()
	MOVL(Mem{Base: edges, Index: i, Scale: 4}, base.As32())
	INCL(base.As32())
	VPBROADCASTD(base.As32(), origin)
	starts, ends := ZMM(), ZMM()
	VPADDD_Z(Mem{Base: edges, Index: i, Scale: 4}, one.AsY(), live, starts.AsY())
	VMOVDQU32_Z(Mem{Base: edges, Index: i, Scale: 4, Disp: 4}, live, ends.AsY())
	for _, v := range []VecVirtual{starts, ends} {
		VPSUBD(origin, v.AsY(), v.AsY())
		VPMOVZXDQ(v.AsY(), v)
	}

	lengths, long, far := ZMM(), K(), K()
	VPSUBQ(starts, ends, lengths)
	VPCMPUQ(U8(6), longest, lengths, live, long)
	VPCMPUQ(U8(6), window, ends, live, far)
	KORB(long, far, long)
	bits := maskBits(long)
	SHLXQ(i, bits, bits)
	ORQ(bits, missed)

	low, high, rest := ZMM(), ZMM(), clone(size)
	SUBQ(base, rest)
	CMPQ(rest, U32(128))
	JL(LabelRef("nearEnd"))
	VMOVDQU64(Mem{Base: text, Index: base, Scale: 1}, low)
	VMOVDQU64(Mem{Base: text, Index: base, Scale: 1, Disp: 64}, high)
	Label("loaded")

	VPSHUFB(spread, starts, starts)
	VPSHUFB(spread, ends, ends)
	VPADDB(within, starts, starts)
	h := ZMM()
	VMOVDQA64(seed, h)
	for half := range 2 {
		if half == 1 {
			VPADDB(eight, starts, starts)
		}
		inside, part := K(), ZMM()
		VPCMPUB(U8(1), ends, starts, inside)
		VMOVDQA64(starts, part)
		VPERMI2B_Z(high, low, inside, part)
		absorb512(h, part, a, b)
	}
	VMOVDQU64(h, live, Mem{Base: dst, Index: i, Scale: 8})
	ADDQ(U8(8), i)
	SUBQ(U8(8), left)
	JG(LabelRef("group"))
	Store(missed, Return("missed"))
	leave()

	Label("nearEnd")
	VMOVDQU8_Z(Mem{Base: text, Index: base, Scale: 1}, opmask(lowBits(rest)), low)
	VMOVDQA64(low, high)
	SUBQ(U8(64), rest)
	JLE(LabelRef("loaded"))
	VMOVDQU8_Z(Mem{Base: text, Index: base, Scale: 1, Disp: 64}, opmask(lowBits(rest)), high)
	JMP(LabelRef("loaded"))
}

func shingleAVX512() {
	function("shingleAVX512", "func(tokens []uint64, width int)")
	tokens, left := slice("tokens")
	width := Load(Param("width"), GP64())
	SUBQ(width, left)
	INCQ(left)
	a, b := splat(ZMM(), mixA), splat(ZMM(), mixB)

	shingles := func(name string, live OpmaskVirtual, hashes ...VecVirtual) {
		j := constant(0)
		for _, h := range hashes {
			VPXORQ(a, a, h)
		}
		Label(name)
		for v, h := range hashes {
			VPROLQ(U8(rotation), h, h)
			VPADDQ(Mem{Base: tokens, Index: j, Scale: 8, Disp: 64 * v}, h, live, h)
		}
		INCQ(j)
		CMPQ(j, width)
		JL(LabelRef(name))
		mix512(a, b, hashes...)
		for v, h := range hashes {
			VMOVDQU64(h, live, Mem{Base: tokens, Disp: 64 * v})
		}
		ADDQ(U32(64*len(hashes)), tokens)
		SUBQ(U8(8*len(hashes)), left)
	}

	Comment("Four vectors at a time hide the latency of the multiplications.")
	all := opmask(constant(1<<64 - 1))
	Label("four")
	CMPQ(left, U8(32))
	JLE(LabelRef("one"))
	shingles("tokenOfFour", all, ZMM(), ZMM(), ZMM(), ZMM())
	JMP(LabelRef("four"))
	Label("one")
	shingles("tokenOfOne", opmask(lowBits(left)), ZMM())
	JG(LabelRef("one"))
	leave()
}

// wideAbsorber returns the second half of a kernel that hashes words which AVX2 has loaded.
func wideAbsorber() absorber {
	seed, a, b := splat(ZMM(), golden), splat(ZMM(), mixA), splat(ZMM(), mixB)
	return absorber{absorb: func(dst Mem, firsts, seconds []VecVirtual) {
		h := ZMM()
		VMOVDQA64(seed, h)
		for _, halves := range [][]VecVirtual{firsts, seconds} {
			part := ZMM()
			VINSERTI64X4(U8(1), halves[1], halves[0].AsZ(), part)
			absorb512(h, part, a, b)
		}
		VMOVDQU64(h, dst)
	}}
}

// absorb512 is half of absorb of ../kernel.go: it folds eight bytes into each hash.
func absorb512(h, part, a, b VecVirtual) {
	VPADDQ(part, h, h)
	for _, factor := range []VecVirtual{a, b} {
		VPMULLQ(factor, h, h)
		xorShift512(h, 32)
	}
}

func bandAVX512() {
	function("bandAVX512", "func(keys, seeds []uint64, signature []uint32, factors []uint64, scope uint64)")
	keys, bands := slice("keys")
	seeds, signature := pointer("seeds"), pointer("signature")
	factors, rows := slice("factors")
	a, b, scope := splat(ZMM(), mixA), splat(ZMM(), mixB), ZMM()
	VPBROADCASTQ(Load(Param("scope"), GP64()), scope)
	band, left := constant(0), clone(bands)

	Label("group")
	live, sum, row, at := opmask(lowBits(left)), ZMM(), constant(0), clone(band)
	VPADDQ_Z(Mem{Base: seeds, Index: band, Scale: 8}, scope, live, sum)
	JMP(LabelRef("more"))
	Label("row")
	samples := ZMM()
	VPMOVZXDQ_Z(Mem{Base: signature, Index: at, Scale: 4}, live, samples)
	VPMULLQ_BCST(Mem{Base: factors, Index: row, Scale: 8}, samples, samples)
	VPADDQ(samples, sum, sum)
	ADDQ(bands, at)
	INCQ(row)
	Label("more")
	CMPQ(row, rows)
	JL(LabelRef("row"))
	mix512(a, b, sum)
	VMOVDQU64(sum, live, Mem{Base: keys, Index: band, Scale: 8})
	ADDQ(U8(8), band)
	SUBQ(U8(8), left)
	JG(LabelRef("group"))
	leave()
}

func siftAVX512() {
	function("siftBlocksAVX512", "func(dst, hashes []uint64, limit uint32) int")
	dst := pointer("dst")
	hashes, left := slice("hashes")
	limit, n := ZMM(), constant(0)
	VPBROADCASTD(Load(Param("limit"), GP32()), limit)
	VPSLLQ(U8(32), limit, limit)

	Label("block")
	block, low, below := load512(Mem{Base: hashes}), ZMM(), K()
	VPSLLQ(U8(32), block, low)
	VPCMPUQ(U8(1), limit, low, below)
	VPCOMPRESSQ(block, below, low)
	VMOVDQU64(low, Mem{Base: dst, Index: n, Scale: 8})
	count := maskBits(below)
	POPCNTQ(count, count)
	ADDQ(count, n)
	ADDQ(U8(64), hashes)
	SUBQ(U8(8), left)
	JG(LabelRef("block"))
	Store(n, ReturnIndex(0))
	leave()
}

// fillAVX512 holds as many samples in registers as it can while the hashes go by.
func fillAVX512() {
	function("fillAVX512", "func(samples, multipliers []uint32, hashes []uint64)")
	samples, left := slice("samples")
	multipliers := pointer("multipliers")
	hashes, count := slice("hashes")
	one, empty := splat(ZMM(), eachDword), splat(ZMM(), 1<<64-1)

	for size := 4 * lanes; size >= lanes; size -= lanes {
		label := func(name string) string { return fmt.Sprint(name, size) }
		Label(label("group"))
		CMPQ(left, U32(size))
		JL(LabelRef(label("done")))
		var factors, least []VecVirtual
		for v := range size / 16 {
			factors, least = append(factors, load512(Mem{Base: multipliers, Disp: 64 * v})), append(least, ZMM())
			VMOVDQA64(empty, least[v])
		}
		i, x := constant(0), ZMM()
		Label(label("hash"))
		VPORD_BCST(Mem{Base: hashes, Index: i, Scale: 8}, one, x)
		for v := range least {
			product := ZMM()
			VPMULLD(factors[v], x, product)
			VPMINUD(product, least[v], least[v])
		}
		INCQ(i)
		CMPQ(i, count)
		JL(LabelRef(label("hash")))
		for v := range least {
			at, k := Mem{Base: samples, Disp: 64 * v}, K()
			merged := load512(at)
			VPCMPEQD(merged, empty, k)
			VMOVDQA32(least[v], k, merged)
			VMOVDQU32(merged, at)
		}
		ADDQ(U32(4*size), samples)
		ADDQ(U32(4*size), multipliers)
		SUBQ(U32(size), left)
		JMP(LabelRef(label("group")))
		Label(label("done"))
	}
	leave()
}

func firstNearAVX512() {
	function("firstNearAVX512", "func(bitmaps [][8]uint64, probe *[8]uint64, most int) int")
	bitmaps, count := slice("bitmaps")
	probe := load512(Mem{Base: Load(Param("probe"), GP64())})
	zero := splat(XMM(), 0)
	firstWithin(count, func(GPVirtual) GPVirtual {
		counts, distance := ZMM(), GP64()
		VPXORQ(Mem{Base: bitmaps}, probe, counts)
		VPOPCNTQ(counts, counts)
		Comment("Each of the eight counts fits in a byte, and one instruction adds eight bytes up.")
		VPMOVQB(counts, counts.AsX())
		VPSADBW(zero, counts.AsX(), counts.AsX())
		VMOVQ(counts.AsX(), distance)
		ADDQ(U8(64), bitmaps)
		return distance
	})
}

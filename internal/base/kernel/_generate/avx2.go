package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These kernels load whole vectors, at least one; Go does the tails that cannot be loaded so. AVX2 has no
// compress instruction, so bytes are packed eight at a time through a table.

func load256(from Mem) VecVirtual {
	v := YMM()
	VMOVDQU(from, v)
	return v
}

func moveMask(v VecVirtual) GPVirtual {
	bits := GP64()
	VPMOVMSKB(v, bits.As32())
	return bits
}

// takeByte shifts the low byte out of bits.
func takeByte(bits GPVirtual) GPVirtual {
	low := GP64()
	MOVBQZX(bits.As8(), low)
	SHRQ(U8(8), bits)
	return low
}

// byteRange returns a test for the bytes from first to last.
func byteRange(first, last uint64) func(VecVirtual) VecVirtual {
	toLeast, limit := splat(YMM(), (0x80-first)*eachByte), splat(YMM(), (0x81+last-first)*eachByte)
	return func(text VecVirtual) VecVirtual {
		in := YMM()
		VPADDB(toLeast, text, in)
		VPCMPGTB(in, limit, in)
		return in
	}
}

func foldAVX2() {
	function("foldBlocksAVX2", "func(dst, src []byte, inWord bool) (written, read int)")
	dst := pointer("dst")
	src, size := slice("src")
	carry := GP64()
	Load(Param("inWord"), carry)
	setBits, spaces := variable("setBits"), splat(YMM(), ' '*eachByte)
	letters, digits := byteRange('a', 'z'), byteRange('0', '9')
	written, read := constant(0), constant(0)

	Label("block")
	prefetch(Mem{Base: src, Index: read, Scale: 1})
	text := load256(Mem{Base: src, Index: read, Scale: 1})
	stop := moveMask(text)
	TZCNTL(stop.As32(), stop.As32())
	left := clone(size)
	SUBQ(read, left)
	CMPQ(left, stop)
	CMOVQLT(left, stop)
	isWord := digits(text)
	VPOR(spaces, text, text)
	VPOR(letters(text), isWord, isWord)
	VPBLENDVB(isWord, text, spaces, text)
	word, keep := moveMask(isWord), GP64()
	LEAQ(Mem{Base: carry, Index: word, Scale: 2}, keep)
	ORQ(word, keep)
	BZHIQ(stop, keep, keep)
	SHRQ(U8(31), word)
	MOVQ(word, carry)
	for half := range 2 {
		part := XMM()
		VEXTRACTI128(U8(half), text, part)
		for quarter := range 2 {
			if quarter == 1 {
				VPSRLDQ(U8(8), part, part)
			}
			bits, packed := takeByte(keep), XMM()
			VMOVQ(setBits.Idx(bits, 8), packed)
			VPSHUFB(packed, part, packed)
			VMOVQ(packed, Mem{Base: dst, Index: written, Scale: 1})
			POPCNTQ(bits, bits)
			ADDQ(bits, written)
		}
	}
	CMPQ(stop, U8(32))
	JNE(LabelRef("stopped"))
	ADDQ(U8(32), read)
	CMPQ(read, size)
	JL(LabelRef("block"))
	XORQ(stop, stop)

	Label("stopped")
	ADDQ(stop, read)
	Store(written, Return("written"))
	Store(read, Return("read"))
	leave()
}

func spacesAVX2() {
	function("spaceBlocksAVX2", "func(dst []uint32, text []byte) int")
	dst := pointer("dst")
	text, left := slice("text")
	setBits, spaces := variable("setBits"), splat(YMM(), ' '*eachByte)
	base, step, n := splat(YMM(), 0), splat(YMM(), 8*eachDword), constant(0)

	Label("block")
	prefetch(Mem{Base: text})
	isSpace := YMM()
	VPCMPEQB(Mem{Base: text}, spaces, isSpace)
	found, taken := moveMask(isSpace), constant(32)
	CMPQ(left, taken)
	CMOVQLT(left, taken)
	BZHIQ(taken, found, found)
	for range 4 {
		bits, offsets := takeByte(found), YMM()
		VPMOVZXBD(setBits.Idx(bits, 8), offsets)
		VPADDD(base, offsets, offsets)
		VMOVDQU(offsets, Mem{Base: dst, Index: n, Scale: 4})
		VPADDD(step, base, base)
		POPCNTQ(bits, bits)
		ADDQ(bits, n)
	}
	ADDQ(U8(32), text)
	SUBQ(U8(32), left)
	JG(LabelRef("block"))
	Store(n, ReturnIndex(0))
	leave()
}

// classifyAVX2 looks up a byte's row of each class by its low half, and the bit in that row by its high half.
// A shuffle gives zero for an index whose top bit is set, so each byte reads only one of a class's two tables.
func classifyAVX2() {
	function("classifyBlocksAVX2", "func(dst [][4]uint64, text []byte, rows *[4][32]byte)")
	dst := pointer("dst")
	text, left := slice("text")
	tables := Mem{Base: Load(Param("rows"), GP64())}
	var rows [2 * classes]VecVirtual
	for i := range rows {
		rows[i] = YMM()
		VBROADCASTI128(tables.Offset(16*i), rows[i])
	}
	bits, topBit, lowHalf := splat(YMM(), 0x8040201008040201), splat(YMM(), 0x80*eachByte), splat(YMM(), 0x0f*eachByte)

	Label("block")
	prefetch(Mem{Base: text})
	for half := range 2 {
		low, high, bit := YMM(), YMM(), YMM()
		VMOVDQU(Mem{Base: text, Disp: 32 * half}, low)
		VPXOR(topBit, low, high)
		VPSRLW(U8(4), low, bit)
		VPAND(lowHalf, bit, bit)
		VPSHUFB(bit, bits, bit)
		for class := range classes {
			row, highRow := YMM(), YMM()
			VPSHUFB(low, rows[2*class], row)
			VPSHUFB(high, rows[2*class+1], highRow)
			VPOR(highRow, row, row)
			VPAND(bit, row, row)
			VPCMPEQB(bit, row, row)
			MOVL(moveMask(row).As32(), Mem{Base: dst, Disp: 8*class + 4*half})
		}
	}
	ADDQ(U8(8*classes), dst)
	ADDQ(U8(64), text)
	SUBQ(U8(64), left)
	JG(LabelRef("block"))
	leave()
}

// A mixer has the steps of the hashes. Each takes several vectors, whose work the processor can overlap.
type mixer struct{ a, b factor }

// A factor is a 64-bit number in two halves, as AVX2 multiplies only those.
type factor struct{ low, high VecVirtual }

func newMixer() mixer {
	return mixer{factor{splat(YMM(), mixA), splat(YMM(), mixA>>32)}, factor{splat(YMM(), mixB), splat(YMM(), mixB>>32)}}
}

func shiftRight(v VecVirtual, by uint8) VecVirtual {
	shifted := YMM()
	VPSRLQ(U8(by), v, shifted)
	return shifted
}

// multiply sets v to its product with f. It overwrites high, which is v's high half.
func (f factor) multiply(v, high VecVirtual) {
	cross := YMM()
	VPMULUDQ(f.low, high, high)
	VPMULUDQ(f.high, v, cross)
	VPADDQ(high, cross, cross)
	VPSLLQ(U8(32), cross, cross)
	VPMULUDQ(f.low, v, v)
	VPADDQ(cross, v, v)
}

// mix is Mix of ../kernel.go.
func (m mixer) mix(vectors ...VecVirtual) {
	for step, shift := range []uint8{30, 27, 31} {
		for _, v := range vectors {
			VPXOR(shiftRight(v, shift), v, v)
			if step < 2 {
				[]factor{m.a, m.b}[step].multiply(v, shiftRight(v, 32))
			}
		}
	}
}

// scramble is half of absorb of ../kernel.go, after eight bytes have been added to each hash.
func (m mixer) scramble(hashes []VecVirtual) {
	for _, h := range hashes {
		m.a.multiply(h, shiftRight(h, 32))
	}
	for _, h := range hashes {
		high := shiftRight(h, 32)
		VPXOR(high, h, h)
		m.b.multiply(h, high)
	}
	for _, h := range hashes {
		VPXOR(shiftRight(h, 32), h, h)
	}
}

// An absorber stores the hashes of eight words, given the first and the second eight bytes of each.
// It may leave some of its work to a second loop over all that it has stored.
type absorber struct {
	absorb func(dst Mem, firsts, seconds []VecVirtual)
	finish func(dst, count GPVirtual)
}

// narrowAbsorber has two loops, as the processor cannot overlap the rounds of one that is so long.
func narrowAbsorber() absorber {
	m := newMixer()
	absorb := func(dst Mem, firsts, seconds []VecVirtual) {
		for _, h := range firsts {
			VPADDQ(wordSeed, h, h)
		}
		m.scramble(firsts)
		for half, h := range firsts {
			VPADDQ(seconds[half], h, h)
			VMOVDQU(h, dst.Offset(32*half))
		}
	}
	finish := func(dst, count GPVirtual) {
		Label("finish")
		hashes := []VecVirtual{load256(Mem{Base: dst}), load256(Mem{Base: dst, Disp: 32})}
		m.scramble(hashes)
		for half, h := range hashes {
			VMOVDQU(h, Mem{Base: dst, Disp: 32 * half})
		}
		ADDQ(U8(64), dst)
		SUBQ(U8(8), count)
		JG(LabelRef("finish"))
	}
	return absorber{absorb, finish}
}

// These stay in memory, since AVX2 has only 16 registers.
var (
	wordSeed    = pattern("wordSeed", golden)
	longestBits = pattern("longestBits", 8*shortWord*eachDword)
	firstBits   = pattern("firstBits", 64)
)

// hashWordsAVX2 loads 16 bytes at the start of each word, and shifts a mask over those past its end.
func hashWordsAVX2(name string, newAbsorber func() absorber) {
	function(name, "func(dst []uint64, text []byte, edges []uint32) (missed uint64)")
	Doc(name + " hashes up to 64 words in groups of 8, and returns a bit for each that was too long.")
	dst, count := slice("dst")
	text, edges := pointer("text"), pointer("edges")
	absorber, ones := newAbsorber(), splat(YMM(), 1<<64-1)
	missed, i := constant(0), constant(0)
	edge := func(n int) Mem { return Mem{Base: edges, Index: i, Scale: 4, Disp: 4 * n} }
	word := func(n int) Mem {
		start := GP64()
		MOVL(edge(n), start.As32())
		INCL(start.As32())
		return Mem{Base: text, Index: start, Scale: 1}
	}

	Label("group")
	sizes, long, bits := load256(edge(1)), YMM(), GP64()
	VPSUBD(edge(0), sizes, sizes)
	VPADDD(ones, sizes, sizes)
	VPSLLD(U8(3), sizes, sizes)
	VPCMPGTD(longestBits, sizes, long)
	VMOVMSKPS(long, bits.As32())
	SHLXQ(i, bits, bits)
	ORQ(bits, missed)
	var firsts, seconds []VecVirtual
	for half := range 2 {
		even, odd, first, second, size := YMM(), YMM(), YMM(), YMM(), YMM()
		for n, v := range []VecVirtual{even, odd} {
			VMOVDQU(word(4*half+n), v.AsX())
			VINSERTI128(U8(1), word(4*half+n+2), v, v)
		}
		VPUNPCKLQDQ(odd, even, first)
		VPUNPCKHQDQ(odd, even, second)
		VEXTRACTI128(U8(half), sizes, size.AsX())
		VPMOVZXDQ(size.AsX(), size)
		for n, part := range []VecVirtual{first, second} {
			if n == 1 {
				VPSUBUSW(firstBits, size, size)
			}
			past := YMM()
			VPSLLVQ(size, ones, past)
			VPANDN(part, past, part)
		}
		firsts, seconds = append(firsts, first), append(seconds, second)
	}
	absorber.absorb(Mem{Base: dst, Index: i, Scale: 8}, firsts, seconds)
	ADDQ(U8(8), i)
	CMPQ(i, count)
	JL(LabelRef("group"))
	if absorber.finish != nil {
		absorber.finish(dst, count)
	}
	Store(missed, Return("missed"))
	leave()
}

func shingleAVX2() {
	function("shingleBlocksAVX2", "func(dst, tokens []uint64, width int)")
	Doc("shingleBlocksAVX2 fills dst in groups of 16. It may be the start of tokens.")
	dst, left := slice("dst")
	tokens := pointer("tokens")
	width := Load(Param("width"), GP64())
	m := newMixer()

	Label("group")
	var hashes []VecVirtual
	for v := range 4 {
		hashes = append(hashes, load256(Mem{Base: tokens, Disp: 32 * v}))
	}
	j := constant(1)
	JMP(LabelRef("more"))
	Label("token")
	for v, h := range hashes {
		wrapped := shiftRight(h, 64-rotation)
		VPSLLQ(U8(rotation), h, h)
		VPADDQ(Mem{Base: tokens, Index: j, Scale: 8, Disp: 32 * v}, h, h)
		VPADDQ(wrapped, h, h)
	}
	INCQ(j)
	Label("more")
	CMPQ(j, width)
	JL(LabelRef("token"))
	m.mix(hashes...)
	for v, h := range hashes {
		VMOVDQU(h, Mem{Base: dst, Disp: 32 * v})
	}
	ADDQ(U32(128), tokens)
	ADDQ(U32(128), dst)
	SUBQ(U8(16), left)
	JG(LabelRef("group"))
	leave()
}

// bandAVX2 takes four bands at a time. The last four may overlap those before.
func bandAVX2() {
	function("bandBlocksAVX2", "func(keys, seeds []uint64, signature []uint32, factors []uint64, scope uint64)")
	keys, bands := slice("keys")
	seeds, signature := pointer("seeds"), pointer("signature")
	factors, rows := slice("factors")
	m, scope := newMixer(), YMM()
	VMOVQ(Load(Param("scope"), GP64()), scope.AsX())
	VPBROADCASTQ(scope.AsX(), scope)
	band, last := constant(0), clone(bands)
	SUBQ(U8(4), last)

	Label("group")
	CMPQ(band, last)
	CMOVQGT(last, band)
	low, high, row, at := YMM(), splat(YMM(), 0), constant(0), clone(band)
	VPADDQ(Mem{Base: seeds, Index: band, Scale: 8}, scope, low)
	Label("row")
	samples := YMM()
	VPMOVZXDQ(Mem{Base: signature, Index: at, Scale: 4}, samples)
	for half, sum := range []VecVirtual{low, high} {
		product := YMM()
		VPBROADCASTD(Mem{Base: factors, Index: row, Scale: 8, Disp: 4 * half}, product)
		VPMULUDQ(samples, product, product)
		VPADDQ(product, sum, sum)
	}
	ADDQ(bands, at)
	INCQ(row)
	CMPQ(row, rows)
	JL(LabelRef("row"))
	VPSLLQ(U8(32), high, high)
	VPADDQ(high, low, low)
	m.mix(low)
	VMOVDQU(low, Mem{Base: keys, Index: band, Scale: 8})
	ADDQ(U8(4), band)
	CMPQ(band, bands)
	JL(LabelRef("group"))
	leave()
}

// siftAVX2 packs hashes as pairs of halves, which both have the verdict of the low one.
func siftAVX2() {
	function("siftBlocksAVX2", "func(dst, hashes []uint64, limit uint32) int")
	dst := pointer("dst")
	hashes, left := slice("hashes")
	setBits, limit, halves := variable("setBits"), YMM(), constant(0)
	VMOVD(Load(Param("limit"), GP32()), limit.AsX())
	VPBROADCASTD(limit.AsX(), limit)

	Label("block")
	block, low, reached, below := load256(Mem{Base: hashes}), YMM(), YMM(), GP64()
	VPSHUFD(U8(0b10_10_00_00), block, low)
	VPMAXUD(limit, low, reached)
	VPCMPEQD(low, reached, reached)
	VMOVMSKPS(reached, below.As32())
	XORL(U32(0xff), below.As32())
	order := YMM()
	VPMOVZXBD(setBits.Idx(below, 8), order)
	VPERMD(block, order, block)
	VMOVDQU(block, Mem{Base: dst, Index: halves, Scale: 4})
	POPCNTQ(below, below)
	ADDQ(below, halves)
	ADDQ(U8(32), hashes)
	SUBQ(U8(4), left)
	JG(LabelRef("block"))
	SHRQ(U8(1), halves)
	Store(halves, ReturnIndex(0))
	leave()
}

func fillAVX2() {
	function("fillAVX2", "func(samples, multipliers []uint32, hashes []uint64)")
	samples, left := slice("samples")
	multipliers := pointer("multipliers")
	hashes, count := slice("hashes")
	one, empty := splat(YMM(), eachDword), splat(YMM(), 1<<64-1)

	Label("group")
	var factors, least []VecVirtual
	for v := range lanes / 8 {
		factors, least = append(factors, load256(Mem{Base: multipliers, Disp: 32 * v})), append(least, YMM())
		VMOVDQA(empty, least[v])
	}
	i, x := constant(0), YMM()
	Label("hash")
	VPBROADCASTD(Mem{Base: hashes, Index: i, Scale: 8}, x)
	VPOR(one, x, x)
	for v := range least {
		product := YMM()
		VPMULLD(factors[v], x, product)
		VPMINUD(product, least[v], least[v])
	}
	INCQ(i)
	CMPQ(i, count)
	JL(LabelRef("hash"))
	for v := range least {
		at, isEmpty := Mem{Base: samples, Disp: 32 * v}, YMM()
		merged := load256(at)
		VPCMPEQD(merged, empty, isEmpty)
		VPBLENDVB(isEmpty, least[v], merged, merged)
		VMOVDQU(merged, at)
	}
	ADDQ(U32(4*lanes), samples)
	ADDQ(U32(4*lanes), multipliers)
	SUBQ(U8(lanes), left)
	JG(LabelRef("group"))
	leave()
}

// newRuler returns a function that counts the bits in which two bitmaps differ, given their halves.
// AVX2 cannot count bits, so it looks up the count of each four.
func newRuler() func(a [2]VecVirtual, b Mem) GPVirtual {
	counts, lowHalf, zero := load256(bitCounts), splat(YMM(), 0x0f*eachByte), splat(YMM(), 0)
	return func(a [2]VecVirtual, b Mem) GPVirtual {
		var parts []VecVirtual
		for half := range a {
			low, high := YMM(), YMM()
			VPXOR(b.Offset(32*half), a[half], low)
			VPSRLW(U8(4), low, high)
			for _, part := range []VecVirtual{low, high} {
				VPAND(lowHalf, part, part)
				VPSHUFB(part, counts, part)
			}
			VPADDB(high, low, low)
			parts = append(parts, low)
		}
		sum, other, distance := parts[0], XMM(), GP64()
		VPADDB(parts[1], sum, sum)
		VEXTRACTI128(U8(1), sum, other)
		VPADDB(other, sum.AsX(), sum.AsX())
		VPSHUFD(U8(0b11_10_11_10), sum.AsX(), other)
		VPADDB(other, sum.AsX(), sum.AsX())
		VPSADBW(zero.AsX(), sum.AsX(), sum.AsX())
		VMOVQ(sum.AsX(), distance)
		return distance
	}
}

var bitCounts = table("bitCounts", func(i int) int { return bits.OnesCount(uint(i % 16)) })

func loadBitmap(from Mem) [2]VecVirtual {
	return [2]VecVirtual{load256(from), load256(from.Offset(32))}
}

// firstWithin returns the first number below count whose distance is no more than the parameter most, or else count.
func firstWithin(count GPVirtual, distance func(i GPVirtual) GPVirtual) {
	most, i := Load(Param("most"), GP64()), constant(0)
	JMP(LabelRef("more"))
	Label("measure")
	CMPQ(distance(i), most)
	JLE(LabelRef("done"))
	INCQ(i)
	Label("more")
	CMPQ(i, count)
	JL(LabelRef("measure"))

	Label("done")
	Store(i, ReturnIndex(0))
	leave()
}

func firstNearAVX2() {
	function("firstNearAVX2", "func(bitmaps [][8]uint64, probe *[8]uint64, most int) int")
	bitmaps, count := slice("bitmaps")
	measure, probe := newRuler(), loadBitmap(Mem{Base: Load(Param("probe"), GP64())})
	firstWithin(count, func(GPVirtual) GPVirtual {
		distance := measure(probe, Mem{Base: bitmaps})
		ADDQ(U8(64), bitmaps)
		return distance
	})
}

func firstNearPairAVX2() {
	function("firstNearPairAVX2", "func(bitmaps [][8]uint64, pairs [][2]uint32, most int) int")
	bitmaps, measure := pointer("bitmaps"), newRuler()
	pairs, count := slice("pairs")
	firstWithin(count, func(i GPVirtual) GPVirtual {
		bitmap := func(side int) Mem {
			offset := GP64()
			MOVL(Mem{Base: pairs, Index: i, Scale: 8, Disp: 4 * side}, offset.As32())
			SHLQ(U8(6), offset)
			return Mem{Base: bitmaps, Index: offset, Scale: 1}
		}
		return measure(loadBitmap(bitmap(0)), bitmap(1))
	})
}

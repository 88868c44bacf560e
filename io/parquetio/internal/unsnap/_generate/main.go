// This program writes the loop of ../unsnap_amd64.go. It is a module of its own so that users of
// batchdedup do not depend on avo.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// The offsets of the fields of an element.
const length, offset, mask, isCopy = 0, 2, 4, 6

func main() {
	ConstraintExpr("!purego")
	TEXT("decodeShort", NOSPLIT, "func(dst, src []byte, d, s int) (dNext, sNext int)")
	Pragma("noescape")
	Doc("decodeShort decodes elements from src[s] to dst[d], up to the first that is unusual, faulty or near either end.")
	dst, dstEnd, d := Load(Param("dst").Base(), GP64()), Load(Param("dst").Len(), GP64()), Load(Param("d"), GP64())
	srcEnd, at := Load(Param("src").Len(), GP64()), Load(Param("s"), GP64())
	src, table, tag := Load(Param("src").Base(), GP64()), GP64(), GP64()
	ADDQ(src, at)
	Comment("An element reads at most 66 bytes, with the next tag, and writes 64.")
	LEAQ(Mem{Base: src, Index: srcEnd, Scale: 1, Disp: -66}, srcEnd)
	SUBQ(U8(64), dstEnd)
	LEAQ(NewDataAddr(Symbol{Name: "·elements"}, 0), table)
	CMPQ(at, srcEnd)
	JGE(LabelRef("done"))
	MOVBLZX(Mem{Base: at}, tag.As32())

	Label("element")
	CMPQ(d, dstEnd)
	JGE(LabelRef("done"))
	field := func(disp int) Mem { return Mem{Base: table, Index: tag, Scale: 8, Disp: disp} }
	back, size, copies, from := GP64(), GP64(), GP64(), GP64()
	MOVWLZX(Mem{Base: at, Disp: 1}, back.As32())
	ANDW(field(mask), back.As16())
	ORW(field(offset), back.As16())
	MOVBLZX(field(length), size.As32())
	MOVWQSX(field(isCopy), copies)
	Comment("A copy must start within dst, and must not overlap itself.")
	MOVQ(d, from)
	SUBQ(back, from)
	SUBQ(size, back)
	ORQ(from, back)
	TESTQ(copies, back)
	JS(LabelRef("done"))
	ADDQ(dst, from)

	Comment("Load the tag that would follow a literal, and the one that would follow a copy; then choose.")
	literal, afterLiteral, literalTag := GP64(), GP64(), GP64()
	LEAQ(Mem{Base: at, Disp: 1}, literal)
	MOVL(tag.As32(), literalTag.As32())
	SHRL(U8(2), literalTag.As32())
	ANDL(U8(3), tag.As32())
	CMOVQEQ(literal, from)
	LEAQ(Mem{Base: at, Index: literalTag, Scale: 1, Disp: 2}, afterLiteral)
	MOVBLZX(Mem{Base: at, Index: literalTag, Scale: 1, Disp: 2}, literalTag.As32())
	copyTag := GP64()
	MOVBLZX(Mem{Base: at, Index: tag, Scale: 1, Disp: 1}, copyTag.As32())
	LEAQ(Mem{Base: at, Index: tag, Scale: 1, Disp: 1}, at)
	MOVQ(copyTag, tag)
	CMOVQEQ(literalTag, tag)
	CMOVQEQ(afterLiteral, at)

	move := func(disp int) {
		bytes := YMM()
		VMOVDQU(Mem{Base: from, Disp: disp}, bytes)
		VMOVDQU(bytes, Mem{Base: dst, Index: d, Scale: 1, Disp: disp})
	}
	move(0)
	CMPQ(size, U8(32))
	JA(LabelRef("long"))
	Label("moved")
	ADDQ(size, d)
	CMPQ(at, srcEnd)
	JL(LabelRef("element"))

	Label("done")
	SUBQ(Load(Param("src").Base(), GP64()), at)
	Store(d, Return("dNext"))
	Store(at, Return("sNext"))
	VZEROUPPER()
	RET()

	Label("long")
	move(32)
	JMP(LabelRef("moved"))
	Generate()
}

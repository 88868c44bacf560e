package cut

// A block is a stretch of a text that goes whole or not at all, so it has no boundaries inside. Some blocks are marked
// at both ends, as an element of XML is. Others show in the layout of their lines, as a table does.
//
// Blocks may overlap. One that is seen by mistake costs only a missed cut, so the rules here are generous.

import (
	"bytes"
	"cmp"
	"iter"
	"regexp"
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// outside deletes the boundaries that are inside some blocks. It reorders the blocks.
func outside(boundaries []boundary, blocks []corpus.Span) []boundary {
	slices.SortFunc(blocks, func(a, b corpus.Span) int { return cmp.Compare(a.Start, b.Start) })
	kept := boundaries[:0]
	for _, b := range boundaries {
		for len(blocks) > 0 && blocks[0].End <= int(b.at) {
			blocks = blocks[1:]
		}
		if len(blocks) == 0 || blocks[0].Start >= int(b.at) {
			kept = append(kept, b)
		}
	}
	return kept
}

// appendMarkedBlocks appends the blocks that have a mark at each end.
func appendMarkedBlocks(dst []corpus.Span, text []byte) []corpus.Span {
	if isMarkupFile(text) {
		return append(dst, corpus.Span{End: len(text)})
	}
	dst = appendFenced(dst, text, "```", "```")
	dst = appendFenced(dst, text, "~~~", "~~~")
	dst = appendFenced(dst, text, "$$", "$$")
	dst = appendFenced(dst, text, "<!--", "-->")
	dst = elements.appendBlocks(dst, text)
	return environments.appendBlocks(dst, text)
}

// isMarkupFile reports whether a text is a whole file of XML, HTML or LaTeX. Its body needs the declarations before it.
func isMarkupFile(text []byte) bool {
	text = bytes.TrimSpace(text)
	return hasPrefix(text, "<?", "<!") && hasSuffix(text, ">") || hasSuffix(text, `\end{document}`)
}

// appendFenced appends the blocks from an opening mark to the next closing one.
func appendFenced(dst []corpus.Span, text []byte, opener, closer string) []corpus.Span {
	for end := 0; ; {
		skipped := bytes.Index(text[end:], []byte(opener))
		if skipped < 0 {
			return dst
		}
		start := end + skipped
		inner := start + len(opener)
		closing := []byte(closer)
		if opener == closer { // a longer fence is closed only by one as long
			inner = len(text) - len(bytes.TrimLeft(text[inner:], opener))
			closing = text[start:inner]
		}
		length := bytes.Index(text[inner:], closing)
		if length < 0 {
			return dst
		}
		end = inner + length + len(closing)
		dst = append(dst, corpus.Span{Start: start, End: end})
	}
}

// A tagSyntax describes marks that have a name, and close the last open mark of that name.
type tagSyntax struct {
	closer string         // what each closing mark starts with
	mark   *regexp.Regexp // matches a mark of either kind, with the name as its group
}

var (
	elements     = tagSyntax{`</`, regexp.MustCompile(`</?([\pL_][\pL\d_:.-]*)(?:[\s/][^<>]*)?>`)}
	environments = tagSyntax{`\end{`, regexp.MustCompile(`\\(?:begin|end)\{([^{}]+)\}`)}
)

// appendBlocks appends each mark, and each stretch from an opening mark to its closing one.
func (s tagSyntax) appendBlocks(dst []corpus.Span, text []byte) []corpus.Span {
	if !bytes.Contains(text, []byte(s.closer)) {
		return dst
	}
	open := map[string][]int{} // the starts of the open marks, by name
	for _, match := range s.mark.FindAllSubmatchIndex(text, -1) {
		block := corpus.Span{Start: match[0], End: match[1]}
		mark := text[block.Start:block.End]
		name := string(text[match[2]:match[3]])
		starts := open[name]
		switch closes := hasPrefix(mark, s.closer); {
		case closes && len(starts) > 0:
			block.Start = starts[len(starts)-1]
			open[name] = starts[:len(starts)-1]
		case !closes && !hasSuffix(mark, "/>"):
			open[name] = append(starts, block.Start)
		}
		dst = append(dst, block)
	}
	return dst
}

// A textLine is a line that is not blank.
type textLine struct {
	corpus.Span        // without its line end
	content     []byte // without the space around it
	indent      int    // in columns
	afterBlank  bool
}

func linesOf(text []byte) iter.Seq[textLine] {
	const tabWidth = 4
	return func(yield func(textLine) bool) {
		end, afterBlank := 0, false
		for whole := range bytes.Lines(text) {
			line := textLine{content: bytes.TrimSpace(whole), afterBlank: afterBlank}
			line.Start = end
			line.End = end + len(bytes.TrimRight(whole, "\r\n"))
			margin := whole[:len(whole)-len(bytes.TrimLeft(whole, " \t"))]
			line.indent = len(margin) + (tabWidth-1)*bytes.Count(margin, []byte("\t"))
			end += len(whole)
			afterBlank = len(line.content) == 0
			if !afterBlank && !yield(line) {
				return
			}
		}
	}
}

// hasBlankLine looks only between the lines that have text.
func hasBlankLine(text []byte) bool {
	for line := range linesOf(bytes.TrimSpace(text)) {
		if line.afterBlank {
			return true
		}
	}
	return false
}

// listMarker matches the start of an item of a list, such as "- ", "2. " or "(a) ".
var listMarker = regexp.MustCompile(`^([-*+•]|\(?(\d{1,3}|[a-zA-Z]|[ivx]{2,4})[.)])\s`)

func (l textLine) isItem() bool { return listMarker.Match(l.content) }

func (l textLine) isTableRow() bool {
	return bytes.IndexByte(l.content, '|') >= 0 || bytes.IndexByte(l.content, '\t') >= 0 || hasPrefix(l.content, "+-", "+=")
}

// endsInColon allows for the marks of emphasis in Markdown.
func (l textLine) endsInColon() bool { return hasSuffix(bytes.TrimRight(l.content, "*_"), ":", "：") }

// appendLayoutBlocks appends the blocks of prose that show in its lines: a table, a line with those that are indented
// under it, and a colon with what it introduces.
func appendLayoutBlocks(dst []corpus.Span, text []byte) []corpus.Span {
	const leastIndent = 2 // a single space is often a stray one
	hasParagraphs := hasBlankLine(text)
	var above textLine
	var parent textLine   // the last line that is not indented under another
	isIntroduced := false // the line is part of what a colon introduces
	for line := range linesOf(text) {
		isIndented := parent.content != nil && line.indent >= parent.indent+leastIndent
		if !isIndented {
			parent = line
		}
		// A colon introduces the next paragraph, and any list that follows. Without blank lines, each line is a paragraph.
		isSameParagraph := hasParagraphs && !line.afterBlank
		isIntroduced = above.endsInColon() || isIntroduced && (isSameParagraph || isIndented || line.isItem())
		switch {
		case isIndented, !line.afterBlank && above.isTableRow() && line.isTableRow():
			dst = append(dst, corpus.Span{Start: above.Start, End: line.End})
		case isIntroduced: // the sentences before the one with the colon are free to go
			dst = append(dst, corpus.Span{Start: above.End - 1, End: line.End})
		}
		above = line
	}
	return dst
}

package cut

// Source code is cut by comments and by top-level blocks, since half of a function is no use even if it still parses.
// One small scanner serves two families of languages: those whose comments start with #, and those that follow C.
// It cannot follow the blocks of shell scripts, YAML or TOML, so those lose only the comments at their top.

import (
	"bytes"
	"regexp"
	"strings"
)

type lineKind int

const (
	blankLine     lineKind = iota
	commentLine            // it has nothing but the start of a comment, or a whole one
	innerLine              // it starts inside a string or a comment
	statementLine          // any other
)

// A scanner follows the strings, comments and brackets of source code, a line at a time.
type scanner struct {
	followsC bool
	closer   string // what ends the string or the comment that the last line has left open
	depth    int    // of brackets and of #if
	isBroken bool   // a bracket was closed that was never opened, or a block is of an unknown kind
}

// followsC reports whether a text has more signs of C's family than of Python's.
func followsC(text []byte) bool {
	votes := 0
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		switch {
		case hasPrefix(line, "# ", "def ", `"""`) || hasSuffix(line, "):"):
			votes--
		case hasPrefix(line, "//", "/*") || hasSuffix(line, ";", ") {"):
			votes++
		}
	}
	return votes > 0
}

func hasPrefix(line []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if bytes.HasPrefix(line, []byte(prefix)) {
			return true
		}
	}
	return false
}

func hasSuffix(line []byte, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if bytes.HasSuffix(line, []byte(suffix)) {
			return true
		}
	}
	return false
}

// scan takes the next line, without the space around it. It returns its kind, and what stands before any comment.
func (s *scanner) scan(line []byte) (kind lineKind, code []byte) {
	kind = statementLine
	switch {
	case s.closer != "":
		kind = innerLine
	case len(line) == 0:
		return blankLine, nil
	case s.followsC && hasPrefix(line, "#if"):
		s.depth++
	case s.followsC && hasPrefix(line, "#endif"):
		s.depth--
	case s.isComment(line):
		kind = commentLine
	}
	for at := 0; at < len(line); at++ {
		rest := line[at:]
		switch c := rest[0]; {
		case c == '\\' && s.closer != "*/":
			at++
		case s.closer != "":
			if hasPrefix(rest, s.closer) {
				at += len(s.closer) - 1
				s.closer = ""
			}
		case !s.followsC && c == '#', s.followsC && hasPrefix(rest, "//"):
			return kind, bytes.TrimSpace(line[:at])
		case s.followsC && hasPrefix(rest, "/*"):
			s.closer = "*/"
			at++
		case hasPrefix(rest, `"""`, `'''`):
			s.closer = string(rest[:3])
			at += 2
		case c == '"', c == '`' && s.followsC, c == '\'' && (!s.followsC || startsCharacter(rest)):
			s.closer = string(c)
		case c == '(' || c == '[' || c == '{':
			s.depth++
		case c == ')' || c == ']' || c == '}':
			s.depth--
			s.isBroken = s.isBroken || s.depth < 0
		}
	}
	if (s.closer == `"` || s.closer == `'`) && !hasSuffix(line, `\`) {
		s.closer = ""
	}
	return kind, line
}

// startsCharacter tells a character such as '(' from a lifetime of Rust, whose quote is never closed.
func startsCharacter(code []byte) bool { return len(code) > 2 && (code[1] == '\\' || code[2] == '\'') }

// isComment is false for the comments that tools read, such as #!/bin/sh and //go:build.
func (s *scanner) isComment(line []byte) bool {
	if !s.followsC {
		return hasPrefix(line, "#") && !hasPrefix(line, "#!")
	}
	if hasPrefix(line, "/*") {
		_, after, _ := bytes.Cut(line, []byte("*/"))
		return len(after) == 0
	}
	return hasPrefix(line, "//") && !hasPrefix(line, "//go:")
}

var (
	// continuation matches a line that goes on with the block before it.
	continuation = regexp.MustCompile(`^((else|elif|elsif|except|finally|catch|end|fi|done|esac|do|then)\b|[{}])`)
	// foreignBlock matches a line of a block that the scanner does not follow: one of the shell, or a section of settings.
	foreignBlock = regexp.MustCompile(`^((fi|done|esac)$|\[+[\w."' -]+\]+$|cat .*<<)`)
	// yamlKey matches a line that starts with a key of YAML, which may be the first of an item.
	yamlKey = regexp.MustCompile(`^(- +)?("[^"]*"|'[^']*'|\S+) *:(\s|$)`)
	keyword = regexp.MustCompile(`^((import|from|return|pass|raise|break|continue|del|assert|yield|global|package|use)\b|[@#"'])`)
)

// looksLikeCode reports whether a line is more likely a statement than prose.
func looksLikeCode(line []byte) bool {
	return len(line) == 0 || strings.IndexByte(`;:,{}()[]\`, line[len(line)-1]) >= 0 || bytes.IndexByte(line, '=') >= 0 || keyword.Match(line)
}

// isYAML reports whether a text has keys, and nothing else at its left margin but items, comments and the like.
// The indented lines do not count, since their values may be any text.
func isYAML(text []byte) bool {
	hasKey := false
	for line := range bytes.Lines(text) {
		switch {
		case hasPrefix(line, " ", "\t", "\r", "\n", "#"):
		case yamlKey.Match(line):
			hasKey = true
		case !hasPrefix(line, "-", "...", "%", "{{", "}", "]"):
			return false
		}
	}
	return hasKey
}

// isForeignScript reports whether a text starts with a #! line that names a language which the scanner does not follow.
func isForeignScript(text []byte) bool {
	first, _, _ := bytes.Cut(text, []byte("\n"))
	return hasPrefix(first, "#!") && !bytes.Contains(first, []byte("python")) && !bytes.Contains(first, []byte("node"))
}

// appendCodeBoundaries appends the boundaries of a text, with its start and its end, if most of it looks like source code.
// Those between top-level blocks share a nest. A comment inside a block is a nest of its own.
// A line that the file cannot do without, such as #!/bin/sh, has different nests on its two sides, so no cut takes it.
func appendCodeBoundaries(dst []boundary, text []byte) (_ []boundary, isCode bool) {
	if !bytes.Contains(bytes.TrimSpace(text), []byte("\n")) {
		return dst, false
	}
	s := scanner{followsC: followsC(text)}
	dst = append(dst, boundary{})
	var statements, likeCode, end int
	previous := blankLine // the kind of the last line, where the inner lines of a comment count as its first
	var comments []int32  // the starts of those since the last statement
	var lastStatement []byte
	var top int32 // the nest of the top-level blocks, which is never positive
	header := 0   // how many boundaries there are up to the first statement
	for whole := range bytes.Lines(text) {
		start := int32(end)
		end += len(whole)
		line, wasNested := bytes.TrimSpace(whole), s.depth > 0
		kind, code := s.scan(line)
		switch {
		case kind == innerLine:
			continue
		case kind == commentLine && (previous != commentLine || startsParagraph(text[:start])):
			comments = append(comments, start)
		case kind == statementLine:
			isOpen := wasNested || hasPrefix(lastStatement, "@", "#[", "template") || hasSuffix(lastStatement, `\`, ":")
			isTop := !isOpen && line[0] == whole[0] && previous != statementLine && !continuation.Match(line)
			if isTop {
				dst = appendAround(dst, comments, start, top)
			} else if len(comments) > 0 {
				dst = appendAround(dst, comments, start, start)
			}
			if header == 0 && !hasPrefix(line, "#!") {
				header = len(dst)
			}
			if hasPrefix(whole, "#!", "package ") {
				top--
			}
			s.isBroken = s.isBroken || !wasNested && foreignBlock.Match(line)
			comments = comments[:0]
			lastStatement = code
			statements++
			if looksLikeCode(code) {
				likeCode++
			}
		}
		previous = kind
	}
	dst = appendAround(dst, comments, int32(len(text)), top)
	isForeign := isForeignScript(text) || isYAML(text)
	isMisread := isForeign || s.isBroken || s.depth != 0 || s.closer != ""
	if isMisread && header > 0 { // all that follows the comments at the top is one unit
		dst = append(dst[:header], boundary{int32(len(text)), top})
	}
	return dst, isForeign || hasPrefix(text, "#!") || statements > 0 && 10*likeCode >= 7*statements
}

// startsParagraph reports whether the last line of a text has no words, as that between two paragraphs of a comment.
func startsParagraph(before []byte) bool {
	before = bytes.TrimSuffix(before, []byte("\n"))
	return bytes.IndexFunc(before[bytes.LastIndexByte(before, '\n')+1:], isInWord) < 0
}

// appendAround appends the boundaries of the comments that stand before a statement, and of that statement.
func appendAround(dst []boundary, comments []int32, statement, nest int32) []boundary {
	for _, at := range append(comments, statement) {
		if at > 0 {
			dst = append(dst, boundary{at, nest})
		}
	}
	return dst
}

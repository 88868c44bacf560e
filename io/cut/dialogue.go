package cut

// An answer makes no sense without all of its question, and a question none without the passage that it asks about.
// So nothing is cut from a dialogue. One is known by the tokens of a chat template, or by labels such as "Answer:".

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

var (
	// chatTokens start a turn in the usual chat templates.
	chatTokens = []string{"<|im_start|>", "<|start_header_id|>", "<|user|>", "<|assistant|>", "<|start|>", "<start_of_turn>", "<｜User｜>", "[INST]"}
	// roles are the labels that show a dialogue wherever they stand.
	roles = strings.Fields("question answer response assistant human bot gpt 问题 問題 答案 回答 助手 質問")
	// mayMarkTurn has the first bytes of the tokens and of both colons.
	mayMarkTurn = kernel.NewClasses([4]string{"<[:" + "："[:1]})
	// label matches a line that starts with one or two words and a colon, as "user:", "### Input:" and "<bot>:" do.
	label = regexp.MustCompile(`^[#*<\[ ]*(\pL[\pL\pM\d_]*(?: [\pL\pM\d]+)?)[*>\] ]*(?::(?:[\s*]|$)|：)`)
)

// isDialogue reports whether a text is a chat, or a question with its answer.
func (c *Cutter) isDialogue(text []byte) bool {
	for at := range placesOf(text, mayMarkTurn, &c.classBits) {
		if hasPrefix(text[at:], ":", "：") {
			if !hasPrefix(text[at:], "::") && endsInRole(text[:at]) {
				return true
			}
		} else if hasPrefix(text[at:], chatTokens...) {
			return true
		}
	}
	return takesTurns(text)
}

// endsInRole reports whether the text before a colon ends in a role. "Here is the answer" is only a sentence.
func endsInRole(text []byte) bool {
	text = bytes.TrimRight(text, "*>] ")
	before := bytes.TrimRightFunc(text, unicode.IsLetter)
	word := text[len(before):]
	if string(word) == "Q" { // inside a line, it is more often a variable
		return len(before) == 0 || hasSuffix(before, "\n")
	}
	first, _ := utf8.DecodeRune(word)
	previous, _ := utf8.DecodeLastRune(bytes.TrimRight(before, " "))
	if unicode.IsLower(first) && isInWord(previous) {
		return false
	}
	return slices.ContainsFunc(roles, func(role string) bool {
		return len(word) == len(role) && bytes.EqualFold(word, []byte(role))
	})
}

// takesTurns reports whether a text starts with a label, and a later line with another. That holds in any language.
func takesTurns(text []byte) bool {
	var opening []byte
	for line := range bytes.Lines(bytes.TrimSpace(text)) {
		match := label.FindSubmatch(line)
		switch {
		case opening == nil && match == nil:
			return false
		case opening == nil:
			opening = match[1]
		case match != nil && !bytes.Equal(match[1], opening):
			return true
		}
	}
	return false
}

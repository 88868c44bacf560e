package input

// A chat is a list of messages. What is compared of it is the turns that are not the system's, since thousands of
// different chats may share one system prompt. A turn's images, recordings and tool calls stand as one more item: a
// single word, which is their digest.

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// These are the names of a message's fields, in the layouts of OpenAI, Anthropic and ShareGPT.
var (
	roleFields = []string{"role", "from", "speaker"}
	textFields = []string{"content", "content.text", "value", "text"}
	// attachment matches the fields that count beside the text, and label those of them that do not.
	attachment = regexp.MustCompile(`^(content\.|tool_calls?\b|function_call|reasoning|thinking|image|video|audio)`)
	label      = regexp.MustCompile(`(^|[._])(id|type|index|detail|signature)$|^content\.text$`)
	reasoning  = regexp.MustCompile(`\.(reasoning|thinking)`)
	// usualAttachments are read even if the first records lack them.
	usualAttachments = []string{
		"content.image", "content.image_url", "content.image_url.url", "content.input_audio.data", "content.source.data",
		"content.source.url", "content.url", "content.name", "function_call.arguments", "function_call.name",
		"tool_calls.function.arguments", "tool_calls.function.name",
	}
)

// AsChat gives the named column as a chat, if it is a list of messages.
func AsChat(offered []corpus.Column, name string) (corpus.Column, bool) {
	role, text := firstLeaf(offered, name, roleFields), firstLeaf(offered, name, textFields)
	if role == "" || text == "" {
		return corpus.Column{}, false
	}
	var attachments []string
	for _, field := range usualAttachments {
		if at := corpus.Find(offered, name+"."+field); at < 0 {
			attachments = append(attachments, name+"."+field)
		}
	}
	for _, column := range offered {
		field, isInside := strings.CutPrefix(column.Name, name+".")
		if isInside && isLeaf(offered, column) && attachment.MatchString(field) && !label.MatchString(field) {
			attachments = append(attachments, column.Name)
		}
	}
	leaves := strings.Join(append([]string{role, text}, attachments...), "\n")
	return corpus.Column{Name: name, Type: corpus.List, Use: corpus.Chat, Leaves: leaves, TextParts: true}, true
}

// ChatText gives the name of the list that has the text of all turns of a chat.
func ChatText(chat corpus.Column) string { return strings.Split(chat.Leaves, "\n")[1] }

// ChatReasoning gives the lists that have the reasoning of a chat's turns.
func ChatReasoning(offered []corpus.Column, chat corpus.Column) (lists []corpus.Column) {
	for _, leaf := range strings.Split(chat.Leaves, "\n")[2:] {
		if at := corpus.Find(offered, leaf); at >= 0 && reasoning.MatchString(strings.TrimPrefix(leaf, chat.Name)) {
			lists = append(lists, offered[at])
			lists[len(lists)-1].Optional = true
		}
	}
	return lists
}

// isTurns reports whether a column, which may have a selector, is the text of the turns of a chat.
func isTurns(offered []corpus.Column, name string) bool {
	name = parseSelection(name).list
	return slices.ContainsFunc(textFields, func(field string) bool {
		messages, isText := strings.CutSuffix(name, "."+field)
		return isText && firstLeaf(offered, messages, roleFields) != ""
	})
}

// firstLeaf gives the name of the first of some fields that the messages have, as a list of values.
func firstLeaf(offered []corpus.Column, messages string, fields []string) string {
	for _, field := range fields {
		if at := corpus.Find(offered, messages+"."+field); at >= 0 && isLeaf(offered, offered[at]) {
			return offered[at].Name
		}
	}
	return ""
}

// isLeaf reports whether a column is a list that can be read, rather than one of objects. JSON may have both in one.
func isLeaf(offered []corpus.Column, column corpus.Column) bool {
	isField := func(other corpus.Column) bool { return strings.HasPrefix(other.Name, column.Name+".") }
	return column.Type == corpus.List && (column.Inferred || !slices.ContainsFunc(offered, isField))
}

// chatColumns gives the lists that a file must have for a chat to be read.
func chatColumns(column corpus.Column) (columns []corpus.Column) {
	for _, name := range strings.Split(column.Leaves, "\n")[:2] {
		columns = append(columns, corpus.Column{Name: name, Type: corpus.List, Optional: column.Optional})
	}
	return columns
}

// A chat puts the turns of one column together, row by row.
type chat struct {
	// These are places among the columns that are read.
	role, text  int
	attachments []int

	found   []attached
	digests []byte
	items   [][]byte
}

// An attached is one attachment, or all of a turn.
type attached struct {
	turn   int32
	digest uint64
}

func newChat(column corpus.Column, slot func(list string) int) *chat {
	leaves := strings.Split(column.Leaves, "\n")
	c := &chat{role: slot(leaves[0]), text: slot(leaves[1])}
	for _, leaf := range leaves[2:] {
		c.attachments = append(c.attachments, slot(leaf))
	}
	return c
}

// turns gives the items that are compared, valid until the next call.
func (c *chat) turns(columns []corpus.Column, read []corpus.Value) corpus.Value {
	turnOf := func(slot, item int) int32 { return columns[slot].Places.Of(item)[0] }
	attachments := c.digestAttachments(read, turnOf)
	c.items = c.items[:0]
	c.digests = slices.Grow(c.digests[:0], digestSize*len(attachments)) // so that the items in it never move
	addAttachments := func(before int32) {
		for ; len(attachments) > 0 && attachments[0].turn < before; attachments = attachments[1:] {
			start := len(c.digests)
			c.digests = appendDigest(c.digests, attachments[0].digest)
			c.items = append(c.items, c.digests[start:])
		}
	}
	roles := read[c.role].Items
	role := 0
	for item, text := range read[c.text].Items {
		turn := turnOf(c.text, item)
		addAttachments(turn)
		for role < len(roles) && turnOf(c.role, role) < turn {
			role++
		}
		if len(text) > 0 && (role == len(roles) || turnOf(c.role, role) > turn || !isSystem(roles[role])) {
			c.items = append(c.items, text)
		}
	}
	addAttachments(math.MaxInt32)
	return corpus.Value{Kind: corpus.KindList, Items: c.items}
}

func isSystem(role []byte) bool {
	return bytes.EqualFold(role, []byte("system")) || bytes.EqualFold(role, []byte("developer"))
}

// digestAttachments gives one digest for each turn that has any, in order. It is a sum, as formats list fields in other orders.
func (c *chat) digestAttachments(read []corpus.Value, turnOf func(slot, item int) int32) []attached {
	c.found = c.found[:0]
	for _, slot := range c.attachments {
		for item, value := range read[slot].Items {
			if len(value) > 0 {
				c.found = append(c.found, attached{turnOf(slot, item), xxh3.HashSeed(value, uint64(item))})
			}
		}
	}
	slices.SortFunc(c.found, func(a, b attached) int { return cmp.Compare(a.turn, b.turn) })
	sums := c.found[:0]
	for _, a := range c.found {
		if last := len(sums) - 1; last >= 0 && sums[last].turn == a.turn {
			sums[last].digest += a.digest
		} else {
			sums = append(sums, a)
		}
	}
	return sums
}

// digestSize is the length of the word for a digest.
const digestSize = 17

// appendDigest appends a word that has a digit, so that it is never taken for a misspelling of another.
func appendDigest(dst []byte, digest uint64) []byte { return fmt.Appendf(dst, "0%016x", digest) }

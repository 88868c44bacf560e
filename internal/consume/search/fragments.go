package search

// An upsert of a few fields, such as a counter, makes a new document if its id has been deleted. That fragment is no
// sign that the engine has the document again. So the saved copy stays, and goes back with the fragment's fields on top.

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
)

// findFragments marks the answers that show only a fragment of a saved document, and gives them the whole as their source.
// The answers for documents with a saved copy must have their sources.
func (a *applier) findFragments(ctx context.Context, jobs []*job, held map[worklist.Address]answer) error {
	for _, j := range jobs {
		found := held[j.Address]
		if !a.isCopyOf(j, found) || a.IsUpdate() {
			continue
		}
		source, err := a.archive.Source(ctx, j.copy)
		if err != nil {
			return err
		}
		if whole := merge(source, found.source); a.test.lacksText(found.source, whole) {
			found.isFragment = true
			found.source = whole
			held[j.Address] = found
		}
	}
	return nil
}

// merge lays one JSON value over another as an update does: objects member by member, and anything else whole.
func merge(below, above json.RawMessage) json.RawMessage {
	lower, upper := membersOf(below), membersOf(above)
	if lower == nil || upper == nil {
		return above
	}
	for name, value := range upper {
		lower[name] = merge(lower[name], value)
	}
	return encode(lower)
}

// membersOf returns nil for anything but an object.
func membersOf(value json.RawMessage) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(value, &members)
	return members
}

// lacksText reports whether a part of a document lacks a compared field that the whole has.
// If the engine has none of those fields, the longest one is taken for the text.
func (t *copyTest) lacksText(part, whole json.RawMessage) bool {
	if fields := t.countCompared(whole); fields > 0 {
		return t.countCompared(part) < fields
	}
	members := membersOf(whole)
	var longest string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if len(members[name]) > len(members[longest]) {
			longest = name
		}
	}
	return longest != "" && membersOf(part)[longest] == nil
}

package search

// An upsert of a few fields, such as a counter, makes a new document if its id has been deleted. That fragment is no
// sign that the engine has the document again. So the saved copy stays, and goes back with the fragment's fields on top.

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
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
		if a.test.isFragment(found.source, source) {
			found.isFragment = true
			found.source = merge(source, found.source)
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

// isFragment reports whether what the engine holds is only a part of a saved document: it lacks some of the text.
// A vector follows from the text. So one that is held alone is no document, and an old one must not be given to a new text.
func (t *copyTest) isFragment(held, saved json.RawMessage) bool {
	texts := t.texts
	if countFields(merge(saved, held), texts) == 0 {
		texts = t.longestField(saved)
	}
	if lacksAny(held, saved, texts) {
		return true
	}
	return t.vector != "" && lacksAny(held, saved, []string{t.vector}) && reflect.DeepEqual(valuesOf(held, texts), valuesOf(saved, texts))
}

// longestField names the field that is taken for the text where the engine has none of the job's, if there is one.
func (t *copyTest) longestField(source json.RawMessage) []string {
	members := membersOf(source)
	holderOfVector, _, _ := strings.Cut(t.vector, ".")
	delete(members, holderOfVector)
	if len(members) == 0 {
		return nil
	}
	byLength := func(a, b string) int { return len(members[a]) - len(members[b]) }
	return []string{slices.MaxFunc(slices.Sorted(maps.Keys(members)), byLength)}
}

// lacksAny reports whether the saved document would add one of some fields to the one that is held.
func lacksAny(held, saved json.RawMessage, fields []string) bool {
	return countFields(held, fields) < countFields(merge(saved, held), fields)
}

func countFields(source json.RawMessage, fields []string) int {
	return len(slices.DeleteFunc(valuesOf(source, fields), func(v corpus.Value) bool { return v.IsNull() }))
}

func valuesOf(source json.RawMessage, fields []string) []corpus.Value {
	_, values, _ := input.ReadRecord(source, fields, false)
	return values
}

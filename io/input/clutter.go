package input

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/store"
)

// markers start the names of what Hadoop and Spark leave beside the data.
var markers = []string{
	"_SUCCESS", "_temporary", "_metadata", "_common_metadata", "_spark_metadata", "_started_", "_committed_", "__MACOSX",
}

// isClutter reports whether the path has a hidden or marker element that the glob does not spell out.
func isClutter(relative, glob string) bool {
	for element := range strings.SplitSeq(relative, "/") {
		isMarker := slices.ContainsFunc(markers, func(m string) bool { return strings.HasPrefix(element, m) })
		if element == "" || element == ".." { // a bucket allows these, and a copy would escape its folder by them
			return true
		}
		if (isMarker || element[0] == '.') && !spellsOut(glob, element) {
			return true
		}
	}
	return strings.HasSuffix(relative, ".crc") || strings.HasSuffix(relative, "_$folder$")
}

// Ledger is the file that lists a result's own files, and so marks its folder.
const Ledger = "_files.json"

// A LedgerEntry is an element of the JSON array that a ledger is. One without a fingerprint is stored as just its name.
// The content of that file is not known, because an earlier release wrote it or because it is being moved into place.
type LedgerEntry struct {
	Name        string `json:"name"`
	Sum         uint64 `json:"xxh3"`
	Fingerprint string `json:"fingerprint"`
}

// UnmarshalJSON reads either form.
func (e *LedgerEntry) UnmarshalJSON(data []byte) error {
	type plain LedgerEntry
	if json.Unmarshal(data, (*plain)(e)) == nil && e.Fingerprint != "" {
		return nil
	}
	return json.Unmarshal(data, &e.Name)
}

// UnfinishedPull is the file that marks a folder as only the beginning of a search engine's index.
const UnfinishedPull = "_pull.json"

// resultParts gives the names in a result's folder that belong to it, by its ledger. The ledger lacks
// only the summary, which is written after it, and review.csv, which the user edits.
func resultParts(ctx context.Context, s store.Store, ledger string) ([]string, error) {
	data, err := store.ReadFile(ctx, s, ledger)
	var entries []LedgerEntry
	if json.Unmarshal(data, &entries) != nil {
		entries = nil // another program's file of that name claims nothing
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i], _, _ = strings.Cut(entry.Name, "/")
	}
	return append(slices.Compact(names), "summary.json", "review.csv"), err
}

// inResult reports whether a file belongs to a result, in a part that the glob does not spell out.
// The results' parts are given by their folders.
func inResult(name, glob string, results map[string][]string) bool {
	start := 0
	for element := range strings.SplitSeq(name, "/") {
		parts := results[name[:start]]
		if parts != nil && (strings.HasPrefix(element, "_") || slices.Contains(parts, element)) {
			return !spellsOut(glob, element)
		}
		start += len(element) + 1
	}
	return false
}

// spellsOut reports whether a glob has the name as one of its elements.
func spellsOut(glob, name string) bool { return slices.Contains(strings.Split(glob, "/"), name) }

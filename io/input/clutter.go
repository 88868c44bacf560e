package input

import (
	"slices"
	"strings"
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

// Ledger is the file by which the folder of a result is known.
const Ledger = "_files.json"

// UnfinishedPull is the file that marks a folder as only the beginning of a search engine's index.
const UnfinishedPull = "_pull.json"

var resultParts = []string{"clusters", "kept", "pairs", "changes", "moves", "summary.json", "report.html", "review.csv"}

// inResult reports whether a file belongs to one of the results, in a part that the glob does not spell out.
func inResult(name, glob string, results map[string]bool) bool {
	start := 0
	for element := range strings.SplitSeq(name, "/") {
		if results[name[:start]] && (strings.HasPrefix(element, "_") || slices.Contains(resultParts, element)) {
			return !spellsOut(glob, element)
		}
		start += len(element) + 1
	}
	return false
}

// spellsOut reports whether a glob has the name as one of its elements.
func spellsOut(glob, name string) bool { return slices.Contains(strings.Split(glob, "/"), name) }

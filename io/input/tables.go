package input

// A table with a log keeps deleted and rewritten files in its folder, and deleted rows in its live files.
// Reading those could drop a live row in favour of a dead one, so any path in or over such a table is refused.
// Only the root of a Delta or Iceberg table is read, by its log: see lake.go.

import (
	"context"
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table/delta"
	"github.com/batchdedup/batchdedup/io/table/iceberg"
)

// A tableLog is the folder, in a table's root, by which one kind of table is known.
type tableLog struct {
	kind   string
	folder string
	file   *regexp.Regexp // of some file below the folder
	data   *regexp.Regexp // of the path from the root to any of the table's data; the log is looked for only there
}

var anything = regexp.MustCompile(``)

var (
	deltaLog   = tableLog{"a Delta table", delta.LogFolder, anything, anything}
	icebergLog = tableLog{"an Iceberg table", "metadata", iceberg.MetadataFile, regexp.MustCompile(`^data(/|$)`)}
)

var tableLogs = []tableLog{
	deltaLog,
	icebergLog,
	{"a Hudi table", ".hoodie", anything, anything},
	{"the output of a Spark stream", "_spark_metadata", anything, anything},
	{"a Paimon table", "snapshot", regexp.MustCompile(`/snapshot-\d+$`), regexp.MustCompile(`(^|/)bucket-\d+(/|$)|^[^/]+=`)},
}

var duckLakeFile = regexp.MustCompile(`(^|/)ducklake-[0-9a-f-]{36}(-delete)?\.parquet$`)

func refuseTable(location, relation, kind string) error {
	advice := "write its live rows to plain Parquet files, and give those"
	if kind == deltaLog.kind || kind == icebergLog.kind {
		advice = "give the table's root, to have its live rows read"
	}
	return corpus.BadInputf("%s %s %s, whose files hold deleted and rewritten rows too: %s", location, relation, kind, advice)
}

// tableOf gives the root, with its slash, and the kind of the table whose log has the file, if there is one.
func tableOf(name string) (root, kind string) {
	for _, log := range tableLogs {
		at := strings.LastIndex("/"+name, "/"+log.folder+"/")
		if at >= 0 && log.file.MatchString(name) {
			return name[:at], log.kind
		}
	}
	if strings.Contains(name, "ducklake-") && duckLakeFile.MatchString(name) {
		root, _ = path.Split(name)
		return root, "a DuckLake table"
	}
	return "", ""
}

// tableAbove gives the kind of the table that a file lies in, or "". Tables are given by their roots.
func tableAbove(name string, tables map[string]string) string {
	for end := len(name); end > 0 && len(tables) > 0; {
		end = strings.LastIndexByte(name[:end-1], '/') + 1
		if kind := tables[name[:end]]; kind != "" {
			return kind
		}
	}
	return ""
}

// refuseInsideTable looks for a table's log in each folder above a file or folder.
func (l *lister) refuseInsideTable(ctx context.Context, location string) error {
	if l.ownOutput {
		return nil
	}
	if duckLakeFile.MatchString(filepath.ToSlash(location)) {
		return refuseTable(location, "lies in", "a DuckLake table")
	}
	folder := canonical(location)
	below := ""
	for {
		parent, name := splitLast(folder)
		if parent == "" {
			return nil
		}
		folder = parent
		below = path.Join(name, below)
		for _, log := range tableLogs {
			if !log.data.MatchString(below) {
				continue
			}
			if found, err := l.hasLog(ctx, folder, log); err != nil {
				return err
			} else if found {
				return refuseTable(location, "lies in "+folder+",", log.kind)
			}
		}
	}
}

// splitLast parts a canonical location into its folder and its name. A root or a bucket has no folder.
func splitLast(location string) (folder, name string) {
	if store.IsURL(location) && strings.Count(location, "/") > 2 {
		slash := strings.LastIndexByte(location, '/')
		return location[:slash], location[slash+1:]
	}
	if store.IsURL(location) || filepath.Dir(location) == location {
		return "", ""
	}
	return filepath.Dir(location), filepath.Base(location)
}

// hasLog asks about each folder once. One that the user may not list counts as having no log.
func (l *lister) hasLog(ctx context.Context, root string, log tableLog) (bool, error) {
	location := store.Join(root, log.folder)
	if l.noLog[location] {
		return false, nil
	}
	s, prefix, err := Locate(ctx, location)
	if err != nil {
		return false, err
	}
	entries, err := s.List(ctx, prefix)
	if err != nil && !isUserFault(err) {
		return false, err
	}
	found := slices.ContainsFunc(entries, func(entry store.Entry) bool {
		return entry.Name != prefix && log.file.MatchString(entry.Name)
	})
	l.noLog[location] = !found
	return found, nil
}

var transactionID = regexp.MustCompile(`-tid-(\d+)-`)

// withoutUncommitted leaves out what Databricks' markers in a folder call dead: the files that a commit
// has removed, and those of a write that was started and never committed.
func withoutUncommitted(ctx context.Context, s store.Store, entries, commits []store.Entry) ([]store.Entry, error) {
	markers := map[string]bool{}
	removed := map[string]bool{}
	for _, entry := range commits {
		folder, name := path.Split(entry.Name)
		markers[entry.Name] = true
		if !strings.HasPrefix(name, "_committed_") || entry.Size == 0 {
			continue
		}
		data, err := store.ReadFile(ctx, s, entry.Name)
		if err != nil {
			return nil, err
		}
		var commit struct{ Removed []string }
		if err := json.Unmarshal(data, &commit); err != nil {
			return nil, corpus.BadInputf("%s says which files are live, but cannot be read: %w", s.URL(entry.Name), err)
		}
		for _, file := range commit.Removed {
			removed[folder+file] = true
		}
	}
	if len(markers) == 0 {
		return entries, nil
	}
	return slices.DeleteFunc(entries, func(entry store.Entry) bool {
		folder, name := path.Split(entry.Name)
		id := transactionID.FindStringSubmatch(name)
		return removed[entry.Name] || id != nil && markers[folder+"_started_"+id[1]] && !markers[folder+"_committed_"+id[1]]
	}), nil
}

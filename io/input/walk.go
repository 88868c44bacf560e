package input

import (
	"context"
	"path"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

// A survey is what lies below a folder. Of the files that a glob does not match, it holds only what they say of the others.
type survey struct {
	matched []store.Entry
	commits []store.Entry       // Databricks' markers
	results map[string][]string // the parts of each result, by its folder
	tables  map[string]string   // the kind of each table, by its root
	pulls   map[string]bool     // the folders of unfinished pulls
	hasOwn  bool                // some files are the job's own
}

// walk lists the files below a folder, or those that the glob, if any, matches or holds.
// It also reports whether there were any, before those that are not data were left out.
func (l *lister) walk(ctx context.Context, folder, glob string) (files []corpus.File, found bool, err error) {
	s, prefix, err := Locate(ctx, absolute(folder))
	if err != nil {
		return nil, false, err
	}
	v := survey{results: map[string][]string{}, tables: map[string]string{}, pulls: map[string]bool{}}
	relativeOf := func(entry store.Entry) string { return strings.TrimPrefix(entry.Name[len(prefix):], "/") }
	root := canonical(folder)
	var size corpus.ListSize
	err = s.Walk(ctx, prefix, func(entry store.Entry) error {
		switch relative := relativeOf(entry); {
		case l.owner(store.Join(root, relative)) != "":
			v.hasOwn = true
		case glob != "" && !matches(glob, relative):
		case !size.Add(1, false):
			return size.RefuseSoFar(store.Join(folder, glob))
		default:
			v.matched = append(v.matched, entry)
		}
		return v.note(ctx, s, prefix, entry)
	})
	if err != nil {
		return nil, len(v.matched) > 0, err
	}
	store.SortByName(v.matched)
	entries, err := withoutUncommitted(ctx, s, v.matched, v.commits)
	if err != nil {
		return nil, true, err
	}
	files = make([]corpus.File, 0, len(entries))
	for _, entry := range entries {
		if parent, _ := path.Split(entry.Name); v.pulls[parent] {
			return nil, true, corpus.BadInputf("%s holds a pull that has not finished; run that pull again", folder)
		}
		if kind := tableAbove(entry.Name, v.tables); kind != "" {
			return nil, true, refuseTable(folder, "holds", kind)
		}
		if relative := relativeOf(entry); !isClutter(relative, glob) && !inResult(entry.Name, glob, v.results) {
			files = append(files, newFile(s.URL(entry.Name), store.Join(folder, relative), relative, entry))
		}
	}
	return files, len(entries) > 0 || v.hasOwn && glob == "", nil
}

// note enters what a file below the prefix says of the folder that it lies in.
func (v *survey) note(ctx context.Context, s store.Store, prefix string, entry store.Entry) (err error) {
	switch folder, name := path.Split(entry.Name); {
	case name == Ledger:
		v.results[folder], err = resultParts(ctx, s, entry.Name)
	case name == UnfinishedPull:
		v.pulls[folder] = true
	case strings.HasPrefix(name, "_committed_") || strings.HasPrefix(name, "_started_"):
		v.commits = append(v.commits, entry)
	}
	if root, kind := tableOf(entry.Name[len(prefix):]); kind != "" {
		v.tables[entry.Name[:len(prefix)]+root] = kind
	}
	return err
}

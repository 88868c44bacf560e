package input

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table"
)

// An Option changes how List picks files.
type Option func(*lister)

// WholeFiles makes every file that is not a table one document, with its bytes in the column "content".
func WholeFiles() Option { return func(l *lister) { l.wholeFiles = true } }

// Format says what the files are, whatever their names. The empty name leaves that to be found out.
func Format(name string) Option {
	return func(l *lister) { l.format = cmp.Or(formatByAlias[name], name) }
}

// OwnOutput says that batchdedup wrote the files, so that no table's log is looked for above them.
func OwnOutput() Option { return func(l *lister) { l.ownOutput = true } }

// LeftOut has report called for each file that is left out for its format.
func LeftOut(report func(corpus.File)) Option { return func(l *lister) { l.leftOut = report } }

// Warn has report called for each input some of whose files are left out for their format.
func Warn(report func(message string)) Option { return func(l *lister) { l.warn = report } }

type lister struct {
	exclude    []string // canonical
	wholeFiles bool
	ownOutput  bool
	format     string
	noLog      map[string]bool // where a table's log was looked for in vain
	warn       func(string)
	leftOut    func(corpus.File)

	selection table.Selection
	catalog   string
	tables    int // that were listed
}

// List gives the files that the patterns name, in the order of the patterns and then of the paths.
// A pattern is a file, a folder or a glob. A file that is named twice is listed once.
// The folders in exclude are the job's own: they are passed over, and an input in one is refused.
func List(ctx context.Context, patterns, exclude []string, options ...Option) ([]corpus.File, error) {
	l := &lister{warn: func(string) {}, leftOut: func(corpus.File) {}, noLog: map[string]bool{}}
	for _, option := range options {
		option(l)
	}
	if _, known := formats[l.format]; l.format != "" && !known {
		return nil, corpus.BadInputf("--format is one of %s, not %q", strings.Join(Formats(), ", "), l.format)
	}
	for _, location := range exclude {
		if location != "" {
			l.exclude = append(l.exclude, canonical(location))
		}
	}
	var groups [][]corpus.File
	seen := map[string]bool{}
	for _, pattern := range patterns {
		files, err := l.expand(ctx, pattern)
		if isUserFault(err) {
			err = &corpus.InputError{Err: err}
		}
		if err != nil {
			return nil, err
		}
		groups = append(groups, slices.DeleteFunc(files, func(f corpus.File) bool {
			repeated := seen[f.Path]
			seen[f.Path] = true
			return repeated
		}))
	}
	if l.selection.Version != nil && l.tables != 1 {
		return nil, corpus.BadInputf("--table-version needs one Delta or Iceberg table among the inputs, and there are %d", l.tables)
	}
	return place(groups), nil
}

// expand lists one pattern. Each file's Relative is its path below the folder or the glob's fixed part.
func (l *lister) expand(ctx context.Context, pattern string) ([]corpus.File, error) {
	if pattern == "" {
		return nil, corpus.BadInputf("an input is the empty string")
	}
	var err error
	for _, spelling := range spellings(pattern) {
		var files []corpus.File
		files, err = l.expandSpelling(ctx, spelling)
		if !errors.Is(err, errNoFiles) {
			return files, err
		}
	}
	return nil, err
}

var errNoFiles = errors.New("no such file, or no files in it")

func (l *lister) expandSpelling(ctx context.Context, pattern string) ([]corpus.File, error) {
	if strings.Contains(pattern, "://") && !store.IsURL(pattern) {
		return nil, corpus.BadInputf("%s: only local paths and the URLs of buckets can be read", pattern)
	}
	if files, isTable, err := l.listTable(ctx, pattern); isTable || err != nil {
		return files, err
	}
	s, name, err := Locate(ctx, absolute(pattern))
	if err != nil {
		return nil, err
	}
	if err := l.refuseOwn(pattern); err != nil {
		return nil, err
	}
	base, glob := splitGlob(pattern)
	if err := l.refuseInsideTable(ctx, base); err != nil {
		return nil, err
	}
	entry, err := s.Stat(ctx, name)
	isFile := err == nil
	// In a bucket, the name of a prefix may be forbidden as an object, or be that of an empty one.
	mayBeMarker := isFile && (entry.Size == 0 || strings.HasSuffix(pattern, "/"))
	mayBePrefix := store.IsURL(pattern) && (mayBeMarker || errors.Is(err, fs.ErrPermission))
	var files []corpus.File
	var found bool
	if errors.Is(err, fs.ErrNotExist) {
		files, found, err = l.walk(ctx, pattern, "")
	} else if mayBePrefix {
		var listErr error
		files, found, listErr = l.walk(ctx, pattern, "")
		if found {
			err = listErr
		}
	}
	if found { // the name of a folder may look like a glob
		glob = ""
	}
	if isFile && !found {
		if err := l.refuseInsideTable(ctx, pattern); err != nil { // its name may have looked like a glob
			return nil, err
		}
		file := newFile(s.URL(name), pattern, path.Base(name), entry)
		file.Format, err = l.formatOfNamed(ctx, file)
		return []corpus.File{file}, err
	}
	if !found && glob != "" { // whatever the error: Windows calls a name with * invalid
		if !doublestar.ValidatePattern(glob) {
			return nil, corpus.BadInputf("%s: no such file, and not a valid glob", pattern)
		}
		files, found, err = l.walk(ctx, base, glob)
	}
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, corpus.BadInputf("%s: %w", pattern, errNoFiles)
	}
	if len(files) == 0 {
		return nil, corpus.BadInputf("%s has only hidden files, markers and batchdedup's own output", pattern)
	}
	return l.chooseInFolder(ctx, pattern, glob, files)
}

func newFile(location, name, relative string, entry store.Entry) corpus.File {
	file := corpus.File{Path: location, Name: name, Relative: relative, Size: entry.Size, Fingerprint: entry.Fingerprint}
	file.Compact(nil)
	return file
}

// splitGlob parts a pattern before its first element with a wildcard.
func splitGlob(pattern string) (base, glob string) {
	pattern = strings.TrimRight(filepath.ToSlash(pattern), "/")
	wild := strings.IndexAny(pattern, "*?[{")
	if wild < 0 {
		return pattern, ""
	}
	slash := strings.LastIndexByte(pattern[:wild], '/')
	if slash < 0 {
		return ".", pattern
	}
	return pattern[:slash+1], pattern[slash+1:]
}

// matches reports whether the glob matches the path or a folder that holds it.
func matches(glob, relative string) bool {
	for ; relative != "." && relative != "/"; relative = path.Dir(relative) {
		if doublestar.MatchUnvalidated(glob, relative) {
			return true
		}
	}
	return false
}

func (l *lister) refuseOwn(pattern string) error {
	if owner := l.owner(canonical(pattern)); owner != "" {
		return corpus.BadInputf("the input %s lies in %s, where this job writes: choose another folder for its output",
			pattern, owner)
	}
	return nil
}

// owner gives the excluded folder that is or holds a canonical location, or "".
func (l *lister) owner(location string) string {
	for _, folder := range l.exclude {
		rest, ok := strings.CutPrefix(location, folder)
		if ok && (rest == "" || rest[0] == '/' || rest[0] == filepath.Separator) {
			return folder
		}
	}
	return ""
}

package input

import (
	"fmt"
	"iter"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

var (
	fileScheme   = regexp.MustCompile(`^file:(//(localhost)?)?/`)
	hadoopScheme = regexp.MustCompile(`^s3[an]://`)
)

// spellings gives what a pattern may stand for, the likelier first.
// Spark escapes the URLs that it lists, while pyiceberg leaves a name's own percent signs as they are.
func spellings(pattern string) []string {
	literal := fileScheme.ReplaceAllLiteralString(pattern, "/")
	literal = hadoopScheme.ReplaceAllLiteralString(literal, "s3://")
	unescaped, err := url.PathUnescape(literal)
	switch {
	case err != nil || unescaped == literal:
		return []string{literal}
	case literal != pattern:
		return []string{unescaped, literal}
	case store.IsURL(pattern):
		return []string{literal, unescaped}
	}
	return []string{literal}
}

func absolute(location string) string {
	if store.IsURL(location) {
		return strings.TrimRight(location, "/")
	}
	if whole, err := filepath.Abs(location); err == nil {
		return whole
	}
	return location
}

// canonical resolves the links in as much of a location as exists.
func canonical(location string) string {
	location = absolute(location)
	if store.IsURL(location) || filepath.Dir(location) == location {
		return location
	}
	if resolved, err := filepath.EvalSymlinks(location); err == nil {
		return resolved
	}
	return filepath.Join(canonical(filepath.Dir(location)), filepath.Base(location))
}

// FoldersAndGlobs returns those of the patterns that do not name one of the files, in a form that holds from any folder.
func FoldersAndGlobs(patterns []string, files []corpus.File) []string {
	left := map[string]bool{}
	for _, pattern := range patterns {
		left[pattern] = true
	}
	for i := range files {
		delete(left, files[i].Name)
	}
	found := slices.Sorted(maps.Keys(left))
	for i, pattern := range found {
		found[i] = canonical(pattern)
	}
	return found
}

// Covers reports whether listing a pattern from FoldersAndGlobs would find a file.
func Covers(pattern, file string) bool {
	pattern, file = filepath.ToSlash(pattern), filepath.ToSlash(canonical(file))
	if relative, isInside := strings.CutPrefix(file, pattern+"/"); isInside {
		return !isClutter(relative, "")
	}
	base, glob := splitGlob(pattern)
	relative, isInside := strings.CutPrefix(file, base)
	return isInside && glob != "" && matches(glob, relative) && !isClutter(relative, glob)
}

// FirstInside returns the path of the first of some files that lies in a folder, or "".
func FirstInside(folder string, files iter.Seq[corpus.File]) string {
	l := lister{exclude: []string{canonical(folder)}}
	for file := range files {
		if l.owner(canonical(file.Path)) != "" {
			return file.Path
		}
	}
	return ""
}

// place joins the patterns' files and settles each one's Relative. With several patterns, that is
// its path below the deepest folder that holds them all, so that names stay apart and keep Hive keys.
func place(groups [][]corpus.File) []corpus.File {
	if len(groups) == 1 {
		return groups[0]
	}
	files := slices.Concat(groups...)
	if len(files) == 0 {
		return files
	}
	slashed := func(f corpus.File) string {
		if f.Table.HasLog() {
			f.Path = store.Join(f.Table.Name, f.Relative)
		}
		if scheme, rest, ok := strings.Cut(f.Path, "://"); ok {
			return scheme + "/" + rest
		}
		volume := filepath.VolumeName(f.Path)
		return filepath.ToSlash(fmt.Sprint("local/", strings.Trim(volume, `:\`), f.Path[len(volume):]))
	}
	common := slashed(files[0])
	for _, f := range files {
		for root := strings.TrimSuffix(slashed(f), f.Relative); !strings.HasPrefix(root, common); {
			common = common[:strings.LastIndexByte(common[:len(common)-1], '/')+1]
		}
	}
	for i, f := range files {
		files[i].Relative = path.Clean("/" + slashed(f)[len(common):])[1:]
	}
	return files
}

// localFingerprint changes when a local file does. It is empty if there is no such file or folder.
func localFingerprint(name string) string {
	info, err := os.Stat(name)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func exists(name string) bool { return localFingerprint(name) != "" }

package dataset

// This file finds a repository's splits by the names of its files, as data_files.py and load.py do in datasets 5.

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// loaders names the loader for each extension. The order breaks a tie between extensions that are as common.
var loaders = []struct{ extension, loader string }{
	{"parquet", "parquet"}, {"arrow", "arrow"}, {"jsonl", "json"}, {"json", "json"}, {"csv", "csv"},
	{"txt", textLoader}, {"tsv", "csv"}, {"ndjson", "json"}, {"gpq", "parquet"}, {"geoparquet", "parquet"},
}

const (
	textLoader  = "text"
	otherLoader = "other" // of media, archives and crawls
)

var otherExtensions = append(strings.Fields("warc wet tar xml h5 hdf5 lance vortex conll conllu pdf"), mediaExtensions...)

// loaderOf gives the loader of a file, or "" if the library passes it over. Its rank is lower if it wins a tie.
func loaderOf(name string) (loader string, rank int) {
	suffixes := strings.Split(path.Base(name), ".")[1:]
	for i, l := range loaders {
		if slices.Contains(suffixes, l.extension) {
			return l.loader, i
		}
	}
	if slices.ContainsFunc(suffixes, func(suffix string) bool { return slices.Contains(otherExtensions, strings.ToLower(suffix)) }) {
		return otherLoader, len(loaders)
	}
	return "", 0
}

// commonestLoader gives the loader of the extension that most of the files have.
func commonestLoader(names []string) string {
	counts := make([]int, len(loaders)+1)
	for _, name := range names {
		if loader, rank := loaderOf(name); loader != "" {
			counts[rank]++
		}
	}
	if rank := slices.Index(counts, slices.Max(counts)); rank < len(loaders) {
		return loaders[rank].loader
	}
	return otherLoader
}

var descriptions = []string{cardFile, "config.json", infoFile, infosFile, splitsFile, "dummy_data.zip"}

// isVisible is false for the files that a pattern matches only if it spells them out.
func isVisible(name, pattern string) bool {
	special := func(name string) int { return strings.Count("/"+path.Dir(name), "/__") }
	isDescription := slices.Contains(descriptions, path.Base(name)) && path.Base(name) != path.Base(pattern)
	return !isDescription && special(name) == special(pattern)
}

var shardName = regexp.MustCompile(`^data/([^/]+)-\d{5}-of-\d{5}[^/]*\.[^/]*$`)

// A keyword has the words by which the name of a folder or of a file tells a split.
type keyword struct {
	split        string
	folder, file *regexp.Regexp
}

func newKeyword(split, words string) keyword {
	const gap = `[-._ 0-9]`
	start := `(^|/|` + gap + `)(` + words + `)`
	return keyword{split, regexp.MustCompile(start + `(` + gap + `[^/]*)?/`), regexp.MustCompile(start + gap + `[^/]*$`)}
}

var keywords = []keyword{
	newKeyword("train", "train|training"),
	newKeyword("validation", "validation|valid|dev|val"),
	newKeyword("test", "test|testing|eval|evaluation"),
}

// IsHeldOut reports whether a split's name says that models are judged by it.
func IsHeldOut(split string) bool {
	return keywords[1].folder.MatchString(split+"/") || keywords[2].folder.MatchString(split+"/") || otherHeldOut.MatchString(split)
}

// otherHeldOut matches such names that the library does not know, as testmini, devtest and holdout.
var otherHeldOut = regexp.MustCompile(`^((mini|dev|pre)(test|val|dev)|(test|val|dev)(mini|set|dev|[a-c])|(hold|held)[-_ ]?out)([-._ 0-9]|$)`)

// SplitOf gives the split that the name of a file or of its folder tells, if any does.
func SplitOf(name string) string {
	for _, k := range slices.Backward(keywords) {
		if k.folder.MatchString(name) || k.file.MatchString(name) {
			return k.split
		}
	}
	return ""
}

// splitsByName sorts files into splits by the first rule that finds any: the names of shards, of folders, or of files.
// A file may be in several splits, or in none. If no rule finds any, it gives nil.
func splitsByName(names []string) map[string][]string {
	shards, byFolder, byFile := map[string][]string{}, map[string][]string{}, map[string][]string{}
	for _, name := range names {
		if match := shardName.FindStringSubmatch(name); match != nil {
			shards[match[1]] = append(shards[match[1]], name)
		}
		for _, k := range keywords {
			if k.folder.MatchString(name) {
				byFolder[k.split] = append(byFolder[k.split], name)
			}
			if k.file.MatchString(name) {
				byFile[k.split] = append(byFile[k.split], name)
			}
		}
	}
	for _, splits := range []map[string][]string{shards, byFolder, byFile} {
		if len(splits) > 0 {
			return splits
		}
	}
	return nil
}

// membersByName gives the files below a folder of the dataset that have a loader, each in its split, in the order of their names.
func (f folder) membersByName(below string) (members []Member, isNamed bool) {
	prefix := strings.TrimPrefix(path.Clean(below)+"/", "./")
	var names []string
	for _, name := range f.names {
		if rest, isBelow := strings.CutPrefix(name, prefix); isBelow && isVisible(rest, "**") {
			names = append(names, rest)
		}
	}
	splits := splitsByName(names)
	if isNamed = splits != nil; !isNamed {
		splits = map[string][]string{"train": names}
	}
	for _, split := range slices.Sorted(maps.Keys(splits)) {
		for _, name := range splits[split] {
			if loader, _ := loaderOf(name); loader != "" {
				members = append(members, Member{Name: prefix + name, Split: split})
			}
		}
	}
	slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return members, isNamed
}

var trainName = regexp.MustCompile(`(^|/)train[./]`)

// splitText matches the name of a text that is a whole split, such as train.txt or wiki.valid.txt.
var splitText = regexp.MustCompile(`(^|[-._/])(train|training|validation|valid|dev|val|test)\.txt(\.\w+)?$`)

// hasOneTextForEachSplit reports whether the folder has train.txt, and nothing but its like and descriptions.
func (f folder) hasOneTextForEachSplit() (hasTrain bool) {
	for _, name := range f.names {
		if !splitText.MatchString(name) && isVisible(name, "**") && !licenceFile.MatchString(name) {
			return false
		}
		hasTrain = hasTrain || splitText.MatchString(name) && SplitOf(name) == "train"
	}
	return hasTrain
}

// plainMembers gives the files of a repository whose card lists none. Any folder of tables could be loaded as one.
// So that no file of a plain folder is left out, it takes a card, the usual name of a training split, or a split for every table.
func (f folder) plainMembers(hasCard bool) []Member {
	members, isNamed := f.membersByName("")
	bySplit := map[string][]string{}
	hasUsualName := false
	for _, m := range members {
		if strings.Contains(m.Name, "=") { // a partition, as Hive names it
			return nil
		}
		bySplit[m.Split] = append(bySplit[m.Split], m.Name)
		hasUsualName = hasUsualName || trainName.MatchString(m.Name) || shardName.MatchString(m.Name)
	}
	isLeftOut := func(name string) bool {
		loader, _ := loaderOf(name)
		_, isMember := slices.BinarySearchFunc(members, name, func(m Member, name string) int { return strings.Compare(m.Name, name) })
		return !isMember && loader != "" && loader != textLoader && loader != otherLoader && isVisible(name, "**")
	}
	if !hasCard && !hasUsualName && (!isNamed || slices.ContainsFunc(f.names, isLeftOut)) {
		return nil
	}
	chosen := map[string]string{}
	for split, names := range bySplit {
		chosen[split] = commonestLoader(names)
		if chosen[split] == otherLoader || chosen[split] == textLoader && !f.hasOneTextForEachSplit() {
			return nil // such files are more likely to be one document each
		}
	}
	for i := range members {
		members[i].IsUnlisted = chosen[members[i].Split] != textLoader
	}
	return slices.DeleteFunc(members, func(m Member) bool {
		loader, _ := loaderOf(m.Name)
		return loader != chosen[m.Split]
	})
}

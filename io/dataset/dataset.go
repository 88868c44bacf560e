// Package dataset knows the two layouts of a Hugging Face dataset: the folder that save_to_disk writes, and a
// repository of the hub. It says which files hold rows, of which split, and what else a copy needs in order to load.
package dataset

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/locate"
	"github.com/batchdedup/batchdedup/io/store"
)

// The files that describe a dataset.
const (
	splitsFile = "dataset_dict.json"
	stateFile  = "state.json"
	infoFile   = "dataset_info.json"
	infosFile  = "dataset_infos.json"
	cardFile   = "README.md"
	yamlFile   = ".huggingface.yaml" // overrules the card's YAML
)

// A Member is a file of rows.
type Member struct {
	Name   string // below the dataset's root
	Split  string
	Config string // empty unless the dataset has several; see onceEach

	IsUnlisted    bool // only its name makes it a member, so the folder may be no dataset
	IsSaved       bool // by save_to_disk
	IsOneDocument bool // rather than one for each line, if it is a text
	CSV           corpus.CSVLayout
}

// A folder is a dataset's root, and the sorted names of all the files below it.
type folder struct {
	root  string
	names []string
}

func (f folder) has(name string) bool {
	_, found := slices.BinarySearch(f.names, name)
	return found
}

func (f folder) isSaved(below string) bool {
	return f.has(path.Join(below, stateFile)) && f.has(path.Join(below, infoFile))
}

func (f folder) readJSON(ctx context.Context, name string, v any) error {
	data, err := locate.Read(ctx, store.Join(f.root, name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return corpus.BadInputf("%s: %w", store.Join(f.root, name), err)
	}
	return nil
}

// Members gives the files that the library would load from a folder, or none if that is no dataset.
// It takes the sorted names of all the files below the root.
func Members(ctx context.Context, root string, names []string) ([]Member, error) {
	f := folder{root, names}
	roots := f.savedRoots()
	if !slices.Contains(roots, ".") {
		members, err := f.repositoryMembers(ctx)
		isConfigured := len(members) > 0 && members[0].Config != ""
		if err != nil || isConfigured || len(roots) == 0 {
			return onceEach(apartByUse(members)), err
		}
	}
	var members []Member
	for _, below := range roots {
		more, err := f.savedMembers(ctx, below)
		if err != nil {
			return nil, err
		}
		members = append(members, more...)
	}
	return apartByUse(members), nil
}

// apartByUse treats pairs of splits such as train_sft and test_sft, beside train_prefs and test_prefs, as configurations.
// Each pair is loaded without the others, and they often hold the same rows.
func apartByUse(members []Member) []Member {
	useOf := func(m Member) string {
		_, use, _ := strings.Cut(m.Split, "_")
		return use
	}
	training, heldOut := map[string]bool{}, map[string]bool{}
	for _, m := range members {
		if IsHeldOut(m.Split) {
			heldOut[useOf(m)] = true
		} else {
			training[useOf(m)] = true
		}
	}
	if len(training) < 2 || !maps.Equal(training, heldOut) {
		return members
	}
	for i, m := range members {
		members[i].Config = path.Join(m.Config, cmp.Or(useOf(m), "default"))
	}
	return members
}

// onceEach merges the members that are one file. It counts as held out if any configuration or name has it so.
//
// A row must not go for a copy that one of its configurations lacks. So the Config of a file names all that have it,
// and it is compared only with the files that are in just the same ones.
func onceEach(members []Member) (distinct []Member) {
	places := map[string]int{}
	var configs [][]string // of each distinct member
	for _, m := range members {
		at, isKnown := places[m.Name]
		if !isKnown {
			at = len(distinct)
			places[m.Name] = at
			distinct = append(distinct, m)
			configs = append(configs, nil)
		} else if IsHeldOut(m.Split) && !IsHeldOut(distinct[at].Split) {
			distinct[at] = m
		}
		if !slices.Contains(configs[at], m.Config) {
			configs[at] = append(configs[at], m.Config)
		}
	}
	var training [][]string
	for i, m := range distinct {
		if !IsHeldOut(m.Split) {
			training = append(training, configs[i])
		}
	}
	training = slices.CompactFunc(training, slices.Equal)
	for i, m := range distinct {
		if IsHeldOut(m.Split) { // it loses no rows, so it may join the training files whose leaks it shows
			configs[i] = largestSubset(training, configs[i])
		}
		distinct[i].Config = strings.Join(configs[i], "+")
	}
	return distinct
}

// largestSubset gives the largest of some sets that lies within another. If none does, it gives that other.
func largestSubset(sets [][]string, of []string) []string {
	var largest []string
	for _, set := range sets {
		if len(set) > len(largest) && !slices.ContainsFunc(set, func(name string) bool { return !slices.Contains(of, name) }) {
			largest = set
		}
	}
	if largest == nil {
		return of
	}
	return largest
}

// savedRoots gives the folders that were given to save_to_disk: the root itself, or else those below it if they hold all its tables.
func (f folder) savedRoots() (roots []string) {
	if f.has(splitsFile) || f.isSaved(".") {
		return []string{"."}
	}
	for _, name := range f.names {
		below := path.Dir(name)
		loader, _ := loaderOf(name)
		switch base := path.Base(name); {
		case base == splitsFile, base == stateFile && f.isSaved(below) && !f.isSavedSplit(below):
			roots = append(roots, below)
		case loader != "" && loader != textLoader && !f.isSaved(below):
			return nil
		}
	}
	return roots
}

func (f folder) isSavedSplit(below string) bool {
	return f.isSaved(below) && f.has(path.Join(path.Dir(below), splitsFile))
}

// savedMembers gives the files of one of the savedRoots.
func (f folder) savedMembers(ctx context.Context, root string) (members []Member, _ error) {
	if !f.has(path.Join(root, splitsFile)) {
		return f.splitMembers(ctx, root, SplitOf(path.Base(root)+"/"))
	}
	var saved struct{ Splits []string }
	if err := f.readJSON(ctx, path.Join(root, splitsFile), &saved); err != nil {
		return nil, err
	}
	for _, split := range saved.Splits {
		more, err := f.splitMembers(ctx, path.Join(root, split), split)
		if err != nil {
			return nil, err
		}
		members = append(members, more...)
	}
	return members, nil
}

func (f folder) splitMembers(ctx context.Context, below, split string) (members []Member, _ error) {
	var state struct {
		Files []struct{ Filename string } `json:"_data_files"`
		Split string                      `json:"_split"`
	}
	if err := f.readJSON(ctx, path.Join(below, stateFile), &state); err != nil {
		return nil, err
	}
	for _, file := range state.Files {
		name := path.Join(below, file.Filename)
		if !f.has(name) {
			return nil, corpus.BadInputf("the dataset %s names the file %s, which is not there", f.root, name)
		}
		members = append(members, Member{Name: name, Split: cmp.Or(split, state.Split, "train"), IsSaved: true})
	}
	return members, nil
}

var cacheFile = regexp.MustCompile(`(^|/)(cache-[^/]*\.arrow|tmp\w{8})$`)

// IsCache reports whether a file is what map, filter or shuffle left in a saved dataset or the library's cache,
// given the sorted names around it.
func IsCache(name string, names []string) bool {
	return cacheFile.MatchString(name) && folder{names: names}.has(path.Join(path.Dir(name), infoFile))
}

// Package dataset knows the two layouts of a Hugging Face dataset: the folder that save_to_disk writes, and a
// repository of the hub. It says which files hold rows, of which split, and what else a copy needs in order to load.
package dataset

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"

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
	Config string // empty unless the dataset has several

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
	switch {
	case f.has(splitsFile):
		var saved struct{ Splits []string }
		if err := f.readJSON(ctx, splitsFile, &saved); err != nil {
			return nil, err
		}
		var members []Member
		for _, split := range saved.Splits {
			more, err := f.savedMembers(ctx, split)
			if err != nil {
				return nil, err
			}
			members = append(members, more...)
		}
		return members, nil
	case f.isSaved(""):
		return f.savedMembers(ctx, "")
	}
	members, err := f.repositoryMembers(ctx)
	return onceEach(members), err
}

// onceEach merges the members that are one file. It counts as held out if any configuration or name has it so.
func onceEach(members []Member) (distinct []Member) {
	places := map[string]int{}
	for _, m := range members {
		at, isKnown := places[m.Name]
		if !isKnown {
			places[m.Name] = len(distinct)
			distinct = append(distinct, m)
		} else if IsHeldOut(m.Split) && !IsHeldOut(distinct[at].Split) {
			distinct[at] = m
		}
	}
	return distinct
}

func (f folder) savedMembers(ctx context.Context, split string) (members []Member, _ error) {
	var state struct {
		Files []struct{ Filename string } `json:"_data_files"`
		Split string                      `json:"_split"`
	}
	if err := f.readJSON(ctx, path.Join(split, stateFile), &state); err != nil {
		return nil, err
	}
	for _, file := range state.Files {
		name := path.Join(split, file.Filename)
		if !f.has(name) {
			return nil, corpus.BadInputf("the dataset %s names the file %s, which is not there", f.root, name)
		}
		members = append(members, Member{Name: name, Split: cmp.Or(split, state.Split, "train"), IsSaved: true})
	}
	return members, nil
}

var cacheFile = regexp.MustCompile(`(^|/)(cache-[^/]*\.arrow|tmp\w{8})$`)

// IsCache reports whether a file is what map, filter or shuffle left in a saved dataset, given the sorted names around it.
func IsCache(name string, names []string) bool {
	return cacheFile.MatchString(name) && folder{names: names}.isSaved(path.Dir(name))
}

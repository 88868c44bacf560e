package input

import (
	"cmp"
	"context"
	"iter"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/dataset"
)

// datasetColumns are those that a Hugging Face dataset gives its files. A file's Entry has their values as a URL's query.
var datasetColumns = []string{"split", "config"}

// needsRows marks in its Entry a file of a repository, which the library cannot load once it has no rows.
const needsRows = "needs_rows"

func mustHaveRows(file corpus.File) bool {
	given, _ := url.ParseQuery(file.Entry)
	return file.Table.Format == corpus.HuggingFace && given.Has(needsRows)
}

func asMember(file corpus.File, root string, member dataset.Member) corpus.File {
	values := url.Values{"split": {member.Split}}
	if member.Config != "" {
		values.Set("config", member.Config)
	}
	if !member.IsSaved {
		values.Set(needsRows, "")
	}
	file.CSV = member.CSV
	file.Table = corpus.Table{Format: corpus.HuggingFace, Name: root}
	file.Entry = values.Encode()
	return file
}

// datasetValues gives the columns that a file has from its dataset, and their values.
func datasetValues(file corpus.File) (columns []corpus.Column, values [][]byte) {
	if file.Table.Format != corpus.HuggingFace {
		return nil, nil
	}
	given, _ := url.ParseQuery(file.Entry)
	for _, name := range datasetColumns {
		if given.Has(name) {
			columns = append(columns, corpus.Column{Name: name, Type: corpus.String})
			values = append(values, []byte(given.Get(name)))
		}
	}
	return columns, values
}

// HeldOutFiles gives the names of the files that belong to a test or validation split. A dataset says which those are.
// Other tables show it by their names, as test.jsonl does beside train.jsonl.
func HeldOutFiles(files []corpus.File) map[string]bool {
	heldOut := map[string]bool{}
	isLoose := func(file corpus.File) bool { return file.Table.Format == "" && is(file.Format, ownColumns) }
	hasTrain := slices.ContainsFunc(files, func(file corpus.File) bool { return isLoose(file) && dataset.SplitOf(file.Relative) == "train" })
	for _, file := range files {
		split := ""
		if _, values := datasetValues(file); len(values) > 0 {
			split = string(values[0])
		} else if hasTrain && isLoose(file) {
			split = dataset.SplitOf(file.Relative)
		}
		if dataset.IsHeldOut(split) {
			heldOut[file.Name] = true
		}
	}
	return heldOut
}

func relativeNames(files []corpus.File) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Relative
	}
	return names
}

// chooseInFolder keeps those of a folder's files that hold documents: the ones that a dataset names, or else by their sort.
func (l *lister) chooseInFolder(ctx context.Context, pattern, glob string, files []corpus.File) ([]corpus.File, error) {
	root := absolute(pattern)
	names := relativeNames(files)
	files = slices.DeleteFunc(files, func(f corpus.File) bool { return dataset.IsCache(f.Relative, names) })
	names = relativeNames(files)
	var members []dataset.Member
	var err error
	if glob == "" && !is(l.format, anyContent) {
		if members, err = dataset.Members(ctx, root, names); err != nil {
			return nil, err
		}
	}
	if len(members) > 0 && (!members[0].IsUnlisted || l.holdsTables(ctx, files)) {
		files, err = l.namedByDataset(ctx, root, files, members)
	} else {
		if files, err = l.choose(ctx, pattern, files); err != nil {
			return nil, err
		}
		files = l.withoutUnderscored(pattern, glob, files)
	}
	if err == nil && glob == "" {
		err = dataset.CheckNotMedia(pattern, names, relativeNames(files))
	}
	return files, err
}

// holdsTables reports whether a folder's documents are in tables, rather than being its pages, texts or crawls.
func (l lister) holdsTables(ctx context.Context, files []corpus.File) bool {
	l.warn = func(string) {}
	chosen, err := l.choose(ctx, "", slices.Clone(files))
	return err == nil && !slices.ContainsFunc(chosen, func(f corpus.File) bool { return !is(f.Format, ownColumns) })
}

func (l *lister) namedByDataset(
	ctx context.Context, root string, all []corpus.File, members []dataset.Member,
) ([]corpus.File, error) {
	names := relativeNames(all)
	files := make([]corpus.File, len(members))
	for i, member := range members {
		at, _ := slices.BinarySearch(names, member.Name)
		format, err := l.formatOfNamed(ctx, all[at])
		if err != nil {
			return nil, err
		}
		if format == formatText && !member.IsOneDocument { // as the hub's loader reads it
			format = formatLines
		}
		files[i] = asMember(all[at], root, member)
		files[i].Format = format
	}
	isMember := map[string]bool{}
	for _, member := range members {
		isMember[member.Name] = true
	}
	l.only(root, all, func(f corpus.File) bool { return isMember[f.Relative] || !isDataset(f) }, "being in no split of the dataset")
	return files, nil
}

// CopyDescriptions calls write for each file that filtered copies of datasets need beside their rows, by its place in the copy.
// It takes the places of the files of rows that were written.
func CopyDescriptions(
	ctx context.Context, files iter.Seq[corpus.File], copied []string, added []corpus.Column, write func(string, []byte) error,
) error {
	var features []dataset.Feature
	for _, column := range added {
		features = append(features, dataset.Feature{Name: column.Name, Type: cmp.Or(featureTypes[column.Type], "string")})
	}
	done := map[string]bool{}
	for file := range files {
		root := file.Table.Name
		if file.Table.Format != corpus.HuggingFace || done[root] {
			continue
		}
		done[root] = true
		below := strings.TrimLeft(filepath.ToSlash(strings.TrimPrefix(file.Path, root)), "/")
		place := strings.TrimSuffix(file.Relative, below)
		var own []string
		for _, name := range copied {
			if rest, isOwn := strings.CutPrefix(name, place); isOwn {
				own = append(own, rest)
			}
		}
		err := dataset.CopyDescriptions(ctx, root, own, features, func(name string, data []byte) error {
			return write(path.Join(place, name), data)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// featureTypes name the types that an added column may have, other than text.
var featureTypes = map[corpus.Type]string{
	corpus.Bool: "bool", corpus.Int64: "int64", corpus.Uint64: "uint64", corpus.Float64: "float64", corpus.Binary: "binary",
}

// HasConfigurations reports whether the files are from a dataset with several configurations, and so have a column config.
func HasConfigurations(files []corpus.File) bool {
	return slices.ContainsFunc(files, func(file corpus.File) bool {
		columns, _ := datasetValues(file)
		return corpus.Find(columns, "config") >= 0
	})
}

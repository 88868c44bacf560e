package input

import (
	"cmp"
	"context"
	"fmt"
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

func asMember(file corpus.File, root string, member dataset.Member) corpus.File {
	values := url.Values{"split": {member.Split}}
	if member.Config != "" {
		values.Set("config", member.Config)
	}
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

// HeldOutSplits gives the split of each file that belongs to a dataset's test or validation split, by the file's name.
func HeldOutSplits(files []corpus.File) map[string]string {
	splits := map[string]string{}
	for _, file := range files {
		if _, values := datasetValues(file); len(values) > 0 && dataset.IsHeldOut(string(values[0])) {
			splits[file.Name] = string(values[0])
		}
	}
	return splits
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
	var members []dataset.Member
	var err error
	if glob == "" && !is(l.format, anyContent) {
		if members, err = dataset.Members(ctx, root, names); err != nil {
			return nil, err
		}
	}
	if len(members) > 0 {
		return l.namedByDataset(ctx, root, files, members)
	}
	files = slices.DeleteFunc(files, func(f corpus.File) bool { return dataset.IsCache(f.Relative, names) })
	if files, err = l.choose(ctx, pattern, files); err != nil {
		return nil, err
	}
	files = l.withoutUnderscored(pattern, glob, files)
	lacksSplit := func(f corpus.File) bool {
		return !is(f.Format, ownColumns) || strings.Contains(f.Relative, "=") || dataset.SplitByName(f.Relative) == ""
	}
	if glob == "" && !slices.ContainsFunc(files, lacksSplit) {
		for i, file := range files {
			files[i] = asMember(file, root, dataset.Member{Split: dataset.SplitByName(file.Relative)})
		}
	}
	return files, nil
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
		if format == formatText { // as the hub's loader reads it
			format = formatLines
		}
		files[i] = asMember(all[at], root, member)
		files[i].Format = format
	}
	if members[0].Config != members[len(members)-1].Config {
		l.warn(fmt.Sprintf("%s has several configurations; unless you give --scope config, "+
			"a row of one may be dropped for a row of another", root))
	}
	return files, nil
}

// CopyDescriptions calls write for each file that filtered copies of datasets need beside their rows, by its place in the copy.
func CopyDescriptions(
	ctx context.Context, files iter.Seq[corpus.File], added []corpus.Column, write func(string, []byte) error,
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
		err := dataset.CopyDescriptions(ctx, root, features, func(name string, data []byte) error {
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

package iceberg

// The specification has two ways to commit. A "file system table" renames its metadata to v<N>.metadata.json, so the
// highest number is current. A "metastore table" writes <N>-<uuid>.metadata.json and then asks its catalog, which may
// refuse. The file stays all the same, so there the highest number is only a guess.

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/locate"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table"
)

var metadataName = regexp.MustCompile(`^(v?)(\d+)[-.][^/]*metadata\.json(\.gz)?$`)

type numberedFile struct {
	store.Entry
	number       int
	needsCatalog bool
}

// AtRoot finds the current metadata of the table at a root. It refuses a root with any sign that its guess is wrong.
func AtRoot(ctx context.Context, root string) (corpus.Table, error) {
	folder := store.Join(root, "metadata")
	entries, err := locate.List(ctx, folder)
	if err != nil {
		return corpus.Table{}, err
	}
	var files []numberedFile
	for _, entry := range entries {
		if match := metadataName.FindStringSubmatch(entry.Name); match != nil {
			number, _ := strconv.Atoi(match[2])
			files = append(files, numberedFile{entry, number, match[1] == ""})
		}
	}
	slices.SortStableFunc(files, func(a, b numberedFile) int { return a.number - b.number })
	doubt, err := findDoubt(ctx, folder, files)
	if doubt != "" {
		err = corpus.BadInputf("%s does not show which of its files is current, as %s: give --catalog, or name the file that the catalog names",
			folder, doubt)
	}
	if err != nil {
		return corpus.Table{}, err
	}
	newest := files[len(files)-1]
	return corpus.Table{Format: corpus.Iceberg, Name: root, Definition: store.Join(folder, newest.Name), Guessed: newest.needsCatalog}, nil
}

// findDoubt gives a reason to think that the last of the files, which are in order, is not current.
func findDoubt(ctx context.Context, folder string, files []numberedFile) (string, error) {
	if len(files) == 0 {
		return "none has a number", nil
	}
	newest := files[len(files)-1]
	for i, f := range files[1:] {
		if f.needsCatalog != files[i].needsCatalog {
			return "a catalog has taken the table over", nil
		}
		if f.number == files[i].number && (f.number == newest.number || f.number == 0) {
			return files[i].Name + " and " + f.Name + " have one number", nil
		}
	}
	m, err := readMetadata(ctx, store.Join(folder, newest.Name))
	if err != nil {
		return "", err
	}
	if elsewhere := m.Properties["write.metadata.path"]; elsewhere != "" {
		if path, _ := table.Resolve("", elsewhere); strings.TrimRight(path, "/") != folder {
			return "the table writes its metadata to " + elsewhere, nil
		}
	}
	// A table that was dropped and made again in the same place leaves the old one's files.
	lastWritten := slices.MaxFunc(files, func(a, b numberedFile) int { return cmp.Or(a.Modified.Compare(b.Modified), a.number-b.number) })
	for _, f := range []numberedFile{files[0], lastWritten} {
		if f == newest {
			continue
		}
		other, err := readMetadata(ctx, store.Join(folder, f.Name))
		if err != nil {
			return "", err
		}
		if other.UUID != m.UUID {
			return f.Name + " and " + newest.Name + " belong to different tables", nil
		}
	}
	return "", nil
}

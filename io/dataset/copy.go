package dataset

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/locate"
	"github.com/batchdedup/batchdedup/io/store"
)

// A Feature is a column that a copy has gained.
type Feature struct{ Name, Type string }

// staleSizes are the keys that count a dataset's rows and bytes. A loader refuses rows that disagree with them,
// and counts for itself where they are absent.
var staleSizes = []string{"splits", "download_size", "dataset_size", "size_in_bytes", "download_checksums"}

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e(\.\w+)?|\.gitattributes)$`)

// CopyDescriptions calls write for each file, other than those of rows, that a filtered copy of the dataset needs.
// It takes the names of the copy's files of rows.
func CopyDescriptions(ctx context.Context, root string, copied []string, added []Feature, write func(name string, data []byte) error) error {
	kept := folder{names: slices.Sorted(slices.Values(copied))}
	entries, err := locate.List(ctx, root)
	if err != nil {
		return err
	}
	f := folder{root: root}
	for _, entry := range entries {
		f.names = append(f.names, entry.Name)
	}
	roots := f.savedRoots()
	isRead := func(below string) bool {
		return slices.Contains(roots, below) || f.isSavedSplit(below) && slices.Contains(roots, path.Dir(below))
	}
	for _, name := range f.names {
		var update func([]byte, []Feature) ([]byte, error)
		switch base := path.Base(name); {
		case base == splitsFile && isRead(path.Dir(name)), licenceFile.MatchString(name):
			update = func(data []byte, _ []Feature) ([]byte, error) { return data, nil }
		case name == cardFile:
			update = kept.updateCard
		case name == yamlFile:
			update = kept.updateMetadata
		case name == infosFile:
			update = updateInfos
		case base == stateFile && isRead(path.Dir(name)):
			update = updateState
		case base == infoFile && isRead(path.Dir(name)):
			update = updateInfo
		default:
			continue
		}
		data, err := locate.Read(ctx, store.Join(root, name))
		if err != nil {
			return err
		}
		if data, err = update(data, added); err != nil {
			return corpus.BadInputf("%s: %w", store.Join(root, name), err)
		}
		if err := write(name, data); err != nil {
			return err
		}
	}
	return nil
}

// updateState gives the copy a fingerprint of its own, so that no cached result of the original is taken for its.
func updateState(data []byte, added []Feature) ([]byte, error) {
	var state map[string]json.RawMessage
	if err := json.Unmarshal(data, &state); err != nil {
		return nil, err
	}
	state["_fingerprint"] = fmt.Appendf(nil, "%q", hex.EncodeToString([]byte(rand.Text()[:8])))
	var shown []string // if the dataset shows only some columns
	if json.Unmarshal(state["_format_columns"], &shown) == nil && shown != nil {
		for _, feature := range added {
			shown = append(shown, feature.Name)
		}
		state["_format_columns"], _ = json.Marshal(shown)
	}
	return json.MarshalIndent(state, "", "  ")
}

// updateInfo leaves the text of the features as it is, since their order counts.
func updateInfo(data []byte, added []Feature) ([]byte, error) {
	var info map[string]json.RawMessage
	if err := json.Unmarshal(data, &info); err != nil {
		return nil, err
	}
	for _, key := range staleSizes {
		delete(info, key)
	}
	for _, feature := range added {
		if open, isObject := bytes.CutSuffix(info["features"], []byte("}")); isObject {
			name, _ := json.Marshal(feature.Name)
			info["features"] = fmt.Appendf(nil, `%s, %s: {"dtype": %q, "_type": "Value"}}`, open, name, feature.Type)
		}
	}
	return json.MarshalIndent(info, "", "  ")
}

// updateInfos updates the file in which older repositories describe each configuration.
func updateInfos(data []byte, added []Feature) (_ []byte, err error) {
	var infos map[string]json.RawMessage
	if err := json.Unmarshal(data, &infos); err != nil {
		return nil, err
	}
	for name, info := range infos {
		if infos[name], err = updateInfo(info, added); err != nil {
			return nil, err
		}
	}
	return json.MarshalIndent(infos, "", "  ")
}

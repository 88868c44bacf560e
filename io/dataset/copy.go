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

	"go.yaml.in/yaml/v3"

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
func CopyDescriptions(ctx context.Context, root string, added []Feature, write func(name string, data []byte) error) error {
	entries, err := locate.List(ctx, root)
	if err != nil {
		return err
	}
	f := folder{root: root}
	for _, entry := range entries {
		f.names = append(f.names, entry.Name)
	}
	for _, name := range f.names {
		var update func([]byte, []Feature) ([]byte, error)
		switch base := path.Base(name); {
		case name == splitsFile || licenceFile.MatchString(name):
			update = func(data []byte, _ []Feature) ([]byte, error) { return data, nil }
		case name == cardFile:
			update = updateCard
		case base == stateFile && f.isSavedSplit(path.Dir(name)):
			update = updateState
		case base == infoFile && f.isSavedSplit(path.Dir(name)):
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

func (f folder) isSavedSplit(below string) bool {
	return f.isSaved(below) && (below == "." || f.has(splitsFile) && path.Dir(below) == ".")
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

func updateCard(text []byte, added []Feature) ([]byte, error) {
	at := frontMatter.FindSubmatchIndex(text)
	if at == nil || !bytes.Contains(text[at[2]:at[3]], []byte("dataset_info")) {
		return text, nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text[at[2]:at[3]], &document); err != nil || len(document.Content) == 0 {
		return text, err
	}
	infos := []*yaml.Node{valueOf(document.Content[0], "dataset_info")}
	if infos[0].Kind == yaml.SequenceNode {
		infos = infos[0].Content
	}
	for _, info := range infos {
		var kept []*yaml.Node
		for pair := range slices.Chunk(info.Content, 2) {
			if !slices.Contains(staleSizes, pair[0].Value) {
				kept = append(kept, pair...)
			}
		}
		info.Content = kept
		features := valueOf(info, "features")
		for _, feature := range added {
			node := new(yaml.Node)
			if err := node.Encode(struct{ Name, Dtype string }{feature.Name, feature.Type}); err != nil {
				return nil, err
			}
			features.Content = append(features.Content, node)
		}
	}
	var header bytes.Buffer
	encoder := yaml.NewEncoder(&header)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return slices.Concat(text[:at[2]], header.Bytes(), text[at[3]:]), err
}

// valueOf gives a mapping's value for a key, or else a node that belongs to nothing.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if len(pair) == 2 && pair[0].Value == key {
			return pair[1]
		}
	}
	return new(yaml.Node)
}

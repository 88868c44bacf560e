package dataset

// The library refuses a pattern or a split without files, and a split without rows. So a copy leaves out each file that
// has lost all its rows, and its card leaves out whatever then has no file. Here the folder is the copy.

import (
	"bytes"
	"path"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

var describesRows = regexp.MustCompile(`(?m)^(configs|dataset_info):`)

func (f folder) updateCard(text []byte, added []Feature) ([]byte, error) {
	at := frontMatter.FindSubmatchIndex(text)
	if at == nil {
		return text, nil
	}
	metadata, err := f.updateMetadata(text[at[2]:at[3]], added)
	return slices.Concat(text[:at[2]], metadata, text[at[3]:]), err
}

func (f folder) updateMetadata(text []byte, added []Feature) ([]byte, error) {
	if !describesRows.Match(text) {
		return text, nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	configs := valueOf(document.Content[0], "configs")
	gone := map[string]bool{}
	configs.Content = slices.DeleteFunc(configs.Content, func(node *yaml.Node) bool {
		var c config
		if node.Decode(&c) != nil {
			return false
		}
		f.prunePatterns(valueOf(node, "data_files"), c.Dir)
		addFeatures(node, added)
		gone[c.Name] = len(f.configMembers(c)) == 0
		return gone[c.Name]
	})
	infos := valueOf(document.Content[0], "dataset_info")
	if infos.Kind != yaml.SequenceNode {
		infos = &yaml.Node{Content: []*yaml.Node{infos}}
	}
	infos.Content = slices.DeleteFunc(infos.Content, func(info *yaml.Node) bool {
		var kept []*yaml.Node
		for pair := range slices.Chunk(info.Content, 2) {
			if !slices.Contains(staleSizes, pair[0].Value) {
				kept = append(kept, pair...)
			}
		}
		info.Content = kept
		addFeatures(info, added)
		return gone[valueOf(info, "config_name").Value]
	})
	var updated bytes.Buffer
	encoder := yaml.NewEncoder(&updated)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return updated.Bytes(), err
}

// prunePatterns takes from a pattern, a split or a list of either what matches no file, and reports whether nothing is left.
func (f folder) prunePatterns(node *yaml.Node, dir string) (isEmpty bool) {
	switch node.Kind {
	case yaml.ScalarNode:
		return len(f.matching(path.Join(dir, node.Value))) == 0
	case yaml.MappingNode:
		return f.prunePatterns(valueOf(node, "path"), dir)
	case yaml.SequenceNode:
		node.Content = slices.DeleteFunc(node.Content, func(item *yaml.Node) bool { return f.prunePatterns(item, dir) })
		return len(node.Content) == 0
	}
	return false
}

// addFeatures enters the added columns in each list of columns that a configuration or its description has.
func addFeatures(mapping *yaml.Node, added []Feature) {
	for _, feature := range added {
		for key, item := range map[string]any{
			"features": struct{ Name, Dtype string }{feature.Name, feature.Type},
			"names":    feature.Name, "column_names": feature.Name, "columns": feature.Name,
		} {
			node := new(yaml.Node)
			if list := valueOf(mapping, key); list.Kind == yaml.SequenceNode && node.Encode(item) == nil {
				list.Content = append(list.Content, node)
			}
		}
	}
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

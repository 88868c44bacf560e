package dataset

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/locate"
	"github.com/batchdedup/batchdedup/io/store"
)

// frontMatter finds the YAML at the top of a card.
var frontMatter = regexp.MustCompile(`(?s)^\x{feff}?\s*---\r?\n(.*?\n)---`)

// oneOrMany is a YAML list that may be written as its one item.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return node.Decode((*[]T)(list))
	}
	*list = make([]T, 1)
	return node.Decode(&(*list)[0])
}

type config struct {
	Name  string               `yaml:"config_name"`
	Dir   string               `yaml:"data_dir"`
	Files oneOrMany[dataFiles] `yaml:"data_files"`
}

// dataFiles are the patterns of one split. A bare pattern is of the training split.
type dataFiles struct {
	Split string            `yaml:"split"`
	Path  oneOrMany[string] `yaml:"path"`
}

func (d *dataFiles) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*d = dataFiles{Split: "train", Path: []string{node.Value}}
		return nil
	}
	type plain dataFiles
	return node.Decode((*plain)(d))
}

var hasConfigs = regexp.MustCompile(`(?m)^configs:`)

// cardMembers gives the files of every configuration that a card lists.
func (f folder) cardMembers(ctx context.Context) (members []Member, _ error) {
	location := store.Join(f.root, cardFile)
	text, err := locate.Read(ctx, location)
	match := frontMatter.FindSubmatch(text)
	if err != nil || match == nil || !hasConfigs.Match(match[1]) {
		return nil, err
	}
	var card struct{ Configs []yaml.Node }
	if err := yaml.Unmarshal(match[1], &card); err != nil {
		return nil, corpus.BadInputf("%s: %w", location, err)
	}
	seen := map[string]bool{}
	for _, node := range card.Configs {
		if node.Kind != yaml.MappingNode { // early cards list only names
			return nil, nil
		}
		var c config
		if err := node.Decode(&c); err != nil {
			return nil, corpus.BadInputf("%s: %w", location, err)
		}
		for _, member := range f.configMembers(c) {
			if len(card.Configs) > 1 {
				member.Config = c.Name
			}
			if !seen[member.Name] {
				members = append(members, member)
			}
			seen[member.Name] = true
		}
	}
	if len(members) == 0 && len(card.Configs) > 0 {
		return nil, corpus.BadInputf("none of the files that %s names is there", location)
	}
	return members, nil
}

func (f folder) configMembers(c config) (members []Member) {
	if len(c.Files) == 0 {
		c.Files = []dataFiles{{Path: []string{"**"}}}
	}
	for _, files := range c.Files {
		for _, pattern := range files.Path {
			for _, name := range f.names {
				if doublestar.MatchUnvalidated(path.Join(c.Dir, pattern), name) && holdsRows(name) {
					below := strings.TrimPrefix(name, path.Clean(c.Dir)+"/")
					members = append(members, Member{Name: name, Split: cmp.Or(files.Split, SplitByName(below), "train")})
				}
			}
		}
	}
	return members
}

// holdsRows is false for the files that the hub's loader passes over.
func holdsRows(name string) bool {
	descriptions := []string{cardFile, "config.json", infoFile, "dataset_infos.json", splitsFile, "dummy_data.zip"}
	return !slices.Contains(descriptions, path.Base(name)) && !strings.Contains("/"+name, "/.") && !strings.HasPrefix(name, "__")
}

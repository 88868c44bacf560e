package dataset

import (
	"cmp"
	"context"
	"path"
	"regexp"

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

// repositoryMembers gives the files of every configuration that the card lists, or else those that their names tell.
func (f folder) repositoryMembers(ctx context.Context) (members []Member, _ error) {
	metadata, location, err := f.readMetadata(ctx)
	if err != nil {
		return nil, err
	}
	var card struct{ Configs []yaml.Node }
	if hasConfigs.Match(metadata) {
		if err := yaml.Unmarshal(metadata, &card); err != nil {
			return nil, corpus.BadInputf("%s: %w", location, err)
		}
	}
	if len(card.Configs) == 0 || card.Configs[0].Kind != yaml.MappingNode { // early cards list only names
		return f.plainMembers(metadata != nil), nil
	}
	for _, node := range card.Configs {
		var c config
		var common Member
		if err := cmp.Or(node.Decode(&c), applyOptions(&node, &common)); err != nil {
			return nil, corpus.BadInputf("%s: %w", location, err)
		}
		if len(card.Configs) > 1 {
			common.Config = c.Name
		}
		for _, m := range f.configMembers(c) {
			common.Name, common.Split = m.Name, m.Split
			members = append(members, common)
		}
	}
	if len(members) == 0 {
		return nil, corpus.BadInputf("none of the files that %s names is there", location)
	}
	return members, nil
}

// readMetadata gives the YAML that describes a repository, or nil.
func (f folder) readMetadata(ctx context.Context) (metadata []byte, location string, err error) {
	if !f.has(cardFile) {
		return nil, "", nil
	}
	location = store.Join(f.root, yamlFile)
	if metadata, _ = locate.Read(ctx, location); hasConfigs.Match(metadata) {
		return metadata, location, nil
	}
	location = store.Join(f.root, cardFile)
	text, err := locate.Read(ctx, location)
	if match := frontMatter.FindSubmatch(text); match != nil {
		return match[1], location, nil
	}
	return nil, location, err
}

func (f folder) configMembers(c config) (members []Member) {
	if len(c.Files) == 0 {
		members, _ = f.membersByName(c.Dir)
	}
	for _, files := range c.Files {
		for _, pattern := range files.Path {
			for _, name := range f.matching(path.Join(c.Dir, pattern)) {
				members = append(members, Member{Name: name, Split: cmp.Or(files.Split, "train")})
			}
		}
	}
	return members
}

// matching gives the files that a pattern of the card stands for.
func (f folder) matching(pattern string) (names []string) {
	for _, name := range f.names {
		if !doublestar.MatchUnvalidated(pattern, name) || !isVisible(name, pattern) {
			continue
		}
		if loader, _ := loaderOf(name); loader != "" || path.Ext(name) == ".zip" {
			names = append(names, name)
		}
	}
	return names
}

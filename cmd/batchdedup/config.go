package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/batchdedup/batchdedup/internal/consume/compare"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// applyConfig sets the flags that a YAML file names and the command line does not.
func applyConfig(cmd *cobra.Command, location string) error {
	text, err := compare.ReadDocument(cmd.Context(), cmd.InOrStdin(), location)
	if errors.Is(err, fs.ErrNotExist) {
		return corpus.BadInputf("--config: there is no file %s", location)
	} else if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	entries, err := parseConfig(text)
	if err != nil {
		return corpus.BadInputf("%s: %w", location, err)
	}
	seen := map[string]bool{}
	for i := 0; i < len(entries); i += 2 {
		key, value := entries[i], entries[i+1]
		name := strings.ReplaceAll(strings.TrimPrefix(key.Value, "--"), "_", "-")
		switch flag := cmd.Flags().Lookup(name); {
		case flag == nil:
			err = fmt.Errorf("%s has no flag --%s", cmd.CommandPath(), name)
		case name == "config" || name == "help":
			err = fmt.Errorf("--%s belongs on the command line", name)
		case seen[name]:
			err = fmt.Errorf("--%s is given twice", name)
		case !flag.Changed:
			err = setFlag(cmd.Flags(), flag, value)
		}
		if err != nil {
			return corpus.BadInputf("%s: line %d: %w", location, key.Line, err)
		}
		seen[name] = true
	}
	return nil
}

// parseConfig returns the keys and values of a YAML mapping, in turn.
func parseConfig(text []byte) ([]*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if document.Content[0].Kind != yaml.MappingNode || !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, errors.New(`want one mapping of flags to values, with lines such as "threshold: 0.9"`)
	}
	return document.Content[0].Content, nil
}

// setFlag gives a flag a value as it is written, so that YAML does not turn a date or a version into another text.
func setFlag(flags *pflag.FlagSet, flag *pflag.Flag, value *yaml.Node) error {
	if value.Alias != nil {
		value = value.Alias
	}
	isList := value.Kind == yaml.SequenceNode
	items := []*yaml.Node{value}
	if isList {
		items = value.Content
	}
	for _, item := range items {
		if item.Alias != nil {
			item = item.Alias
		}
		if item.Kind != yaml.ScalarNode || item.Tag == "!!null" {
			return fmt.Errorf("--%s needs a value, or a list of values", flag.Name)
		}
		text := item.Value
		var on bool
		switch kind := flag.Value.Type(); {
		case kind == "bool" && item.Decode(&on) == nil: // also yes, no, on and off
			text = fmt.Sprint(on)
			if text == flag.DefValue {
				continue
			}
		case kind == "stringSlice" && isList:
			text = csvCell(text)
		}
		if err := flags.Set(flag.Name, text); err != nil {
			return err
		}
	}
	return nil
}

// csvCell quotes an item of a flag that splits its value at commas.
func csvCell(item string) string {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{{item}}) // a Builder does not fail
	return strings.TrimSuffix(line.String(), "\n")
}

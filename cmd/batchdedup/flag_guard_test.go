package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/batchdedup/batchdedup/io/store"
)

// eachFlag calls visit for every flag of every command.
func eachFlag(visit func(*cobra.Command, *pflag.Flag)) {
	root := newRoot()
	guardFlags(root)
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		commands[0].LocalFlags().VisitAll(func(flag *pflag.Flag) { visit(commands[0], flag) })
	}
}

func TestNoFlagTakesAnEmptyValue(t *testing.T) {
	eachFlag(func(cmd *cobra.Command, flag *pflag.Flag) {
		if flag.Value.Set("") == nil {
			t.Errorf("%s takes an empty --%s", cmd.CommandPath(), flag.Name)
		}
	})
}

func TestAFlagThatSaysSoMayBeRepeated(t *testing.T) {
	t.Setenv(store.PublicBucketsVariable, "")
	t.Setenv(store.RequesterPaysVariable, "")
	eachFlag(func(cmd *cobra.Command, flag *pflag.Flag) {
		if !strings.Contains(strings.ToLower(flag.Usage), "be repeated") {
			return
		}
		values := []string{"one", "two"}
		if flag.Name == "map-url" {
			values = []string{"/a=/x", "/b=/y"}
		}
		for _, value := range values {
			if err := flag.Value.Set(value); err != nil {
				t.Errorf("%s --%s %s: %v", cmd.CommandPath(), flag.Name, value, err)
			}
		}
	})
}

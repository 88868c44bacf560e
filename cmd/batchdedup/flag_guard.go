package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// mayBeRepeated is how the help of a flag says that its values add up.
const mayBeRepeated = "May be repeated."

// guardFlags has every flag of a command, and of all below it, refuse two things. An empty value is most often a shell
// variable that is not set, and must not switch off --protect. A second value would silently replace the first.
func guardFlags(cmd *cobra.Command) {
	guard := func(flag *pflag.Flag) {
		if _, isGuarded := flag.Value.(*guardedValue); !isGuarded {
			_, isList := flag.Value.(pflag.SliceValue)
			flag.Value = &guardedValue{Value: flag.Value, addsUp: isList || strings.Contains(flag.Usage, mayBeRepeated)}
			flag.DefValue = strings.TrimPrefix(flag.DefValue, "[]") // else help would show an empty list as a default
		}
	}
	cmd.Flags().VisitAll(guard)
	cmd.PersistentFlags().VisitAll(guard)
	for _, child := range cmd.Commands() {
		guardFlags(child)
	}
}

type guardedValue struct {
	pflag.Value
	addsUp bool
	given  string
}

func (v *guardedValue) Set(text string) error {
	switch {
	case text == "":
		return errors.New("it is empty")
	case v.given == "" || v.addsUp:
		v.given = text
		return v.Value.Set(text)
	case text != v.given:
		return errors.New("it is given twice, and takes one value")
	}
	return nil
}

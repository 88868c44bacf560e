package main

import (
	"errors"
	"math"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/batchdedup/batchdedup/stages"
)

// A flagSection is some flags that help shows under one heading. Sections are shown in the order of their making.
// A flag's usage is a sentence, in which a word in backquotes stands for the value.
type flagSection struct {
	*pflag.FlagSet
	cmd     *cobra.Command
	heading string
}

const (
	headingKey   = "heading"
	studyHeading = "Studying sketches" // help shows this section last
)

func section(cmd *cobra.Command, heading string) flagSection {
	flags := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	flags.SortFlags = false
	return flagSection{flags, cmd, heading}
}

// done adds the flags to the command.
func (s flagSection) done() {
	s.cmd.Flags().SortFlags = false
	s.VisitAll(func(flag *pflag.Flag) {
		flag.Annotations = map[string][]string{headingKey: {s.heading}}
		s.cmd.Flags().AddFlag(flag)
	})
}

// commonKey marks the flags that most people need, each with its place among them.
const commonKey = "common"

// listFirst has help open with the few flags that most people need.
func listFirst(cmd *cobra.Command, names ...string) {
	for place, name := range names {
		cmd.Flags().Lookup(name).Annotations[commonKey] = []string{strconv.Itoa(place)}
	}
}

func init() {
	cobra.AddTemplateFunc("sections", flagUsages)
}

// withSections returns cobra's usage template with its one list of flags cut into sections.
func withSections(template string) string {
	return strings.Replace(template, "Flags:\n{{.LocalFlags.FlagUsages", "{{sections .LocalFlags", 1)
}

func flagUsages(all *pflag.FlagSet) string {
	var common, others []*pflag.Flag
	all.VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations[commonKey] != nil {
			common = append(common, flag)
		} else {
			others = append(others, flag)
		}
	})
	slices.SortFunc(common, func(a, b *pflag.Flag) int { return slices.Compare(a.Annotations[commonKey], b.Annotations[commonKey]) })
	var sections []flagSection
	for _, flag := range slices.Concat(common, others) {
		heading := append(flag.Annotations[headingKey], "Flags")[0]
		if flag.Annotations[commonKey] != nil {
			heading = "Common flags"
		}
		i := slices.IndexFunc(sections, func(s flagSection) bool { return s.heading == heading })
		if i < 0 {
			i = len(sections)
			sections = append(sections, section(nil, heading))
		}
		sections[i].AddFlag(flag)
	}
	var text, last string
	for _, s := range sections {
		usages := s.heading + ":\n" + s.FlagUsagesWrapped(100) + "\n"
		if s.heading == studyHeading {
			last = usages
		} else {
			text += usages
		}
	}
	return text + last
}

// A parsed is a flag whose value is set by a function, and has no default to show.
type parsed func(text string) error

func (p parsed) Set(text string) error { return p(text) }
func (parsed) String() string          { return "" }
func (parsed) Type() string            { return "value" }

// positive is a flag for a field whose zero stands for its default, and so must not be given.
func positive[T int | float64](field *T) parsed {
	return func(text string) error {
		v, err := strconv.ParseFloat(text, 64)
		if err != nil || !(v > 0 && v <= math.MaxInt32) {
			return errors.New("want a number above 0")
		}
		*field = T(v)
		if float64(*field) != v {
			return errors.New("want a whole number")
		}
		return nil
	}
}

// oneOf offers a flag's values to the shell's completion.
func oneOf(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func memoryFlag(bytes *int64) parsed {
	return func(text string) error {
		n, err := humanize.ParseBytes(text)
		if err != nil || n == 0 || n > math.MaxInt64 {
			return errors.New("want a size such as 256MiB or 8GB")
		}
		*bytes = int64(n)
		return nil
	}
}

// addMemoryFlag adds --memory, and has the garbage collector keep the process within it once the command starts.
func addMemoryFlag(flags flagSection, memory *int64) {
	flags.Var(memoryFlag(memory), "memory", "Stay within this `SIZE` of memory, such as 256MiB (default: half of what there is).")
	flags.cmd.PreRunE = func(*cobra.Command, []string) error {
		limit, err := stages.HeapLimit(*memory)
		if err == nil {
			debug.SetMemoryLimit(limit)
		}
		return err
	}
}

// addResourceFlags adds --memory and --workers.
func addResourceFlags(flags flagSection, memory *int64, workers *int) {
	addMemoryFlag(flags, memory)
	flags.Var(positive(workers), "workers", "Run `N` tasks at once (default: one for each processor).")
}

func addWorkFlag(flags flagSection, work *string) {
	flags.StringVar(work, "work", "", "Keep scratch in this `FOLDER` until the job is done (default: inside --out).")
}

// shareFlag is a flag for a limit that is nil unless it is given.
func shareFlag(limit **float64) parsed {
	return func(text string) error {
		share, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return errors.New("want a share from 0 to 1")
		}
		*limit = &share
		return nil
	}
}

package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/stages"
)

// printSummary prints what a finished job has found, and the commands that may come next.
func printSummary(w io.Writer, s *stages.Summary, out string, asJSON bool) error {
	if asJSON {
		return printJSON(w, s)
	}
	if s.Clean != nil {
		return printCleaning(w, s, out)
	}
	if s.Passages != nil {
		return printPassages(w, s, out)
	}
	var text strings.Builder
	n := humanize.Comma
	fmt.Fprintf(&text, "%s in %s, in %.1f s\n", counted(s.Documents, "document"), counted(s.Clusters, "cluster"), s.Seconds)
	fmt.Fprintf(&text, "  kept     %s\n", n(s.Kept))
	fmt.Fprintf(&text, "  dropped  %s (%.1f%%, %s)\n", n(s.Dropped), 100*float64(s.Dropped)/float64(max(s.Documents, 1)), humanize.Bytes(uint64(s.DroppedBytes)))
	for _, note := range []struct {
		count int64
		what  string
	}{
		{droppedEarlier(s), "of those dropped by the result that is the input"},
		{s.Matched, "of those found in an index of --against"},
		{s.Spared, "spared: similar to a kept document, but no copy of it"},
		{s.Empty, "empty, and kept"}, {s.Skipped, "skipped, and kept"}, {s.InvalidUTF8, "with invalid UTF-8"},
		{s.RepeatedIDs, "with a repeated id"}, {s.NullIDs, "with a null id"},
	} {
		if note.count > 0 {
			fmt.Fprintf(&text, "  %s %s\n", n(note.count), note.what)
		}
	}
	if i := s.Index; i != nil {
		again := ""
		if i.Repeated {
			again = " (again, so the index is unchanged)"
		} else if i.DryRun {
			again = " (a dry run, so the index is unchanged)"
		}
		fmt.Fprintf(&text, "Night %d%s: %s added, %s edited, %s removed, %s brought back; the index has %s\n",
			i.Night, again, n(i.Added), n(i.Edited), n(i.Removed), n(i.Restored-i.Waiting), counted(i.Live, "document"))
		if i.Waiting > 0 {
			fmt.Fprintf(&text, "  %s brought back by earlier nights, and not seen since\n", n(i.Waiting))
		}
	}
	if s.TasksReused > 0 {
		fmt.Fprintf(&text, "  %s reused from an earlier run\n", counted(s.TasksReused, "task"))
	}
	fmt.Fprintf(&text, "The verdicts are in %s. Next:\n", store.Join(out, "clusters"))
	fmt.Fprintf(&text, "  batchdedup report %s   # see what would go, and why\n", shellWord(out))
	if s.Index != nil && s.Index.Table != "" {
		fmt.Fprintf(&text, "  batchdedup apply %s   # remove it from the table\n", shellWord(out))
	} else {
		fmt.Fprintf(&text, "  batchdedup filter %s   # write the input without it\n", shellWord(out))
		fmt.Fprintf(&text, "  batchdedup export %s --to ids   # list the ids to delete\n", shellWord(out))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func droppedEarlier(s *stages.Summary) int64 {
	if s.Index != nil {
		return 0
	}
	return s.Dropped - s.Duplicate - s.Matched
}

// describeLeaks says how each benchmark was read, and how much of it was found.
func describeLeaks(w io.Writer, p *result.PassagesSummary) {
	n := humanize.Comma
	for _, r := range p.References {
		fmt.Fprintf(w, "  %s: %s of %s, read from %s\n", r.File, n(r.Leaked), counted(r.Items, "item"), strings.Join(r.Columns, ", "))
		if r.Unsearched > 0 {
			fmt.Fprintf(w, "    %s of them without words, and so not searched for\n", n(r.Unsearched))
		}
	}
	if p.Protected > 0 {
		fmt.Fprintf(w, "  %s with leaks kept, as held out or protected\n", counted(p.Protected, "document"))
	}
}

func printPassages(w io.Writer, s *stages.Summary, out string) error {
	var text strings.Builder
	p, n := s.Passages, humanize.Comma
	fmt.Fprintf(&text, "%s in %s of %s (%.1f%% of the text), in %.1f s\n",
		counted(p.Found, strings.TrimSuffix(s.Command, "s")), n(p.Documents), counted(s.Kept, "document"),
		100*float64(p.Bytes)/float64(max(s.Bytes-s.DroppedBytes, 1)), s.Seconds)
	describeLeaks(&text, p)
	fmt.Fprintf(&text, "They are in %s. Next:\n", store.Join(out, s.Command))
	fmt.Fprintf(&text, "  batchdedup report %s   # see them in their documents\n", shellWord(out))
	fmt.Fprintf(&text, "  batchdedup filter %s   # write the input without them\n", shellWord(out))
	_, err := io.WriteString(w, text.String())
	return err
}

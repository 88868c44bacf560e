package explain

import (
	"fmt"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
)

func textOf(id any) string { return fmt.Sprint(id) }

// reason puts the verdict in words.
func (x *Explanation) reason(s *result.Settings) string {
	order := "--keep " + strings.Join(s.Keep, ",")
	switch x.Status {
	case record.Unique.String():
		return fmt.Sprintf("no document resembles it at --threshold %v", s.Threshold)
	case record.Empty.String():
		return "it has nothing to compare"
	case record.Skipped.String():
		return "its row was not compared: it is unreadable, has no status 200, or gave way to a later row of its id"
	case record.Removed.String():
		return "the result that was this job's input had dropped it"
	case record.Matched.String():
		return "it resembles " + x.keeperText() + " in an index of --against"
	case record.Duplicate.String():
		if s.Drop == "cluster" {
			return fmt.Sprintf("under --drop cluster, %s stands for its whole cluster by %s", x.keeperText(), order)
		}
		relation := "resembles"
		if s.Rule().TestsCopies() {
			relation = "is a copy of"
		}
		return fmt.Sprintf("it %s %s, which is kept, and comes first by %s or is protected", relation, x.keeperText(), order)
	}
	if spared := x.Spared; spared != nil {
		other := Verdict{DuplicateOf: spared.Resembles, Similarity: spared.Similarity}
		return fmt.Sprintf("it resembles %s, but is no copy of it, because %s", other.keeperText(), spared.why)
	}
	if x.Protected {
		return "it is protected"
	}
	return fmt.Sprintf("in its cluster of %d, no kept document that resembles it comes first by %s, or it is protected",
		x.ClusterSize, order)
}

// whyRemoved says why an index has removed a document.
func whyRemoved(m *index.Manifest, cause index.Cause) string {
	switch {
	case m != nil && m.KnowsPlaces():
		return "its row has left the table"
	case cause == index.WasListed:
		return "it was on a --deleted list"
	case cause == index.WasGone:
		return "its status said that its page has moved or is gone"
	case cause == index.WasNotInInput:
		return "a snapshot lacked it"
	}
	return "its page has moved or is gone by its status, it was on a --deleted list, or a snapshot lacked it"
}

func (v *Verdict) keeperText() string {
	if v.Similarity == nil {
		return fmt.Sprintf("%q", textOf(v.DuplicateOf))
	}
	return fmt.Sprintf("%q (similarity %.3f)", textOf(v.DuplicateOf), *v.Similarity)
}

func (v *Verdict) fate() string {
	switch {
	case v.Keep:
		return "kept"
	case v.Status == record.Removed.String():
		return "removed"
	}
	return "dropped"
}

// String returns the explanation for a terminal.
func (x *Explanation) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%q is %s: %s.\n", textOf(x.ID), x.fate(), x.Reason)
	x.describe(&text, "Document")
	if x.Keeper != nil {
		x.Keeper.describe(&text, "Keeper")
	}
	for _, row := range x.OtherRows {
		row.describe(&text, "Same id")
	}
	if len(x.History) == 0 {
		return text.String()
	}
	fmt.Fprintf(&text, "Seen      from %s to %s\n", x.FirstSeen.Format(time.DateOnly), x.LastSeen.Format(time.DateOnly))
	for _, e := range x.History {
		fmt.Fprintf(&text, "%s  night %d: %s, %s", e.Date.Format(time.DateOnly), e.Night, e.Event, e.fate())
		if e.DuplicateOf != nil {
			fmt.Fprintf(&text, " for %s", e.keeperText())
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func (d *Document) describe(text *strings.Builder, label string) {
	fmt.Fprintf(text, "%-9s %q, %s, from row %d of %s\n", label, textOf(d.ID), d.fate(), d.Row, d.File)
	if d.Words != "" {
		fmt.Fprintf(text, "%-9s %q\n", "", d.Words)
	}
}

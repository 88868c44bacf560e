package stages

import "fmt"

// warnings collects a job's warnings for its summary, and passes each on at once.
type warnings struct {
	all    []string
	report func(string) // may be nil
}

func (w *warnings) add(message string) {
	w.all = append(w.all, message)
	if w.report != nil {
		w.report(message)
	}
}

func (w *warnings) addf(format string, args ...any) { w.add(fmt.Sprintf(format, args...)) }

// advise warns of what the user may not have meant.
func advise(w *warnings, c *counts, s *Summary) {
	if c.rows.Bad > 0 {
		w.addf("skipped %d unreadable records; the first is %s", c.rows.Bad, c.rows.FirstBad)
	}
	if c.ids.UnknownProtected > 0 {
		w.addf("%d ids of the --protect list name no document", c.ids.UnknownProtected)
	}
	if c.ids.UnknownDeleted > 0 {
		w.addf("%d ids of the --deleted list name no document", c.ids.UnknownDeleted)
	}
	if s.Index != nil && s.RepeatedIDs+s.NullIDs > 0 {
		w.addf("an index needs unique ids: the last row of each id counts, so %d earlier rows, and %d with a null id, are skipped",
			s.RepeatedIDs, s.NullIDs)
	}
}

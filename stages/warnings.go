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
	if s.InvalidUTF8 > 0 && 100*s.InvalidUTF8 >= s.Documents {
		w.addf("%d documents are not UTF-8, and were compared without the letters that are not; "+
			"convert the input, as with iconv, before you delete any", s.InvalidUTF8)
	}
	if c.ids.UnknownDeleted > 0 {
		w.addf("%d ids of the --deleted list name no document", c.ids.UnknownDeleted)
	}
	if s.Index != nil && s.RepeatedIDs+s.NullIDs > 0 {
		w.addf("an index needs unique ids: the last row of each id counts, so %d earlier rows, and %d with a null id, are skipped",
			s.RepeatedIDs, s.NullIDs)
	}
	if n := c.reduce.Templated; n > 0 && 10*n >= s.Dropped && s.Settings.Boilerplate == 0 {
		remedy := "--boilerplate ignores it"
		if s.Index != nil {
			remedy = "a new index with --boilerplate ignores it"
		} else if len(s.Options.Against) > 0 {
			remedy = "a reference made with --boilerplate ignores it"
		}
		w.addf("%d dropped documents are in clusters of many different texts; "+
			"if only a shared page template makes them alike, %s", n, remedy)
	}
}

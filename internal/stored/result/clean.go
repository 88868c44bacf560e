package result

import "slices"

// A CleanSummary says what each step of clean has removed.
type CleanSummary struct {
	CleanConfig // with the steps that were taken
	// NotCut says why the step for passages was left out, unless that was asked for.
	NotCut string `json:"not_cut,omitempty"`

	Leaks *PassagesSummary `json:"leaks,omitempty"`
	Spans *PassagesSummary `json:"spans,omitempty"`

	All    Account            `json:"all"`
	Splits map[string]Account `json:"splits,omitempty"` // by name, if the input has any
}

// An Amount is some rows, and bytes of their text.
type Amount struct {
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

// Add adds another amount to this one.
func (a *Amount) Add(more Amount) {
	a.Rows += more.Rows
	a.Bytes += more.Bytes
}

// An Account says what has become of some rows. All bytes that came in are in exactly one of the other amounts.
type Account struct {
	In        Amount `json:"in"`
	Earlier   Amount `json:"earlier,omitzero"` // dropped before the result that was the input
	Leak      Amount `json:"leak"`
	Duplicate Amount `json:"duplicate"`
	Stub      Amount `json:"stub"`
	Cut       Amount `json:"cut"` // from rows that are kept
	Kept      Amount `json:"kept"`
}

// Add adds another account to this one.
func (a *Account) Add(more Account) {
	a.In.Add(more.In)
	a.Earlier.Add(more.Earlier)
	a.Leak.Add(more.Leak)
	a.Duplicate.Add(more.Duplicate)
	a.Stub.Add(more.Stub)
	a.Cut.Add(more.Cut)
	a.Kept.Add(more.Kept)
}

// A Line is one amount of an account, with its name in plain words.
type Line struct {
	Label string
	Amount
}

// Lines returns the amounts of an account that the steps which were taken give meaning to, in order.
func (s *CleanSummary) Lines(a Account) []Line {
	lines := []Line{{"In", a.In}}
	add := func(applies bool, label string, amount Amount) {
		if applies {
			lines = append(lines, Line{label, amount})
		}
	}
	add(s.All.Earlier.Rows > 0, "Dropped earlier", a.Earlier)
	add(s.Leaks != nil || s.All.Leak.Rows > 0, "Leaks", a.Leak)
	add(s.Takes(StepDuplicates) || s.All.Duplicate.Rows > 0, "Duplicates", a.Duplicate)
	add(s.Spans != nil, "Stubs", a.Stub)
	add(s.Spans != nil, "Cut from kept rows", a.Cut)
	return append(lines, Line{"Kept", a.Kept})
}

// The values of --steps, in the order in which they are taken.
const (
	StepLeaks      = "leaks"
	StepDuplicates = "duplicates"
	StepPassages   = "passages"
)

// Takes reports whether a step is among those of the job.
func (c *CleanConfig) Takes(step string) bool { return slices.Contains(c.Steps, step) }

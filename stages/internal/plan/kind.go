package plan

// A Kind is a kind of job. Package stages has one pipeline for each.
type Kind string

// The kinds of job.
const (
	Duplicates Kind = "run"      // finds the duplicates in the input
	Night      Kind = "night"    // does so together with the documents of an index, and adds the input to it
	Spans      Kind = "spans"    // finds repeated passages
	Leaks      Kind = "leaks"    // finds the items of benchmarks
	Clean      Kind = "clean"    // removes leaks, duplicates and repeated passages, and writes one copy
	Rollback   Kind = "rollback" // undoes the last night of an index
	Rebuild    Kind = "rebuild"  // judges the documents of an index again, under other settings
)

// KindOf returns the kind of job that a config with input describes.
func KindOf(c *Config) Kind {
	switch {
	case c.Clean != nil:
		return Clean
	case c.Spans != nil:
		return Spans
	case c.Leaks != nil:
		return Leaks
	case c.Index != "":
		return Night
	}
	return Duplicates
}

// FindsPassages reports whether the job looks inside documents, rather than for duplicates of them.
func (k Kind) FindsPassages() bool { return k == Spans || k == Leaks }

// Command returns the name by which a result says what kind of job it is of. It is empty if its table is that of clusters.
func (k Kind) Command() string {
	if k.FindsPassages() || k == Clean {
		return string(k)
	}
	return ""
}

// readsInput is false for the jobs that work on an index alone.
func (k Kind) readsInput() bool { return k != Rollback && k != Rebuild }

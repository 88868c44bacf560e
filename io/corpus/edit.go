package corpus

import "strings"

// An Edit says what a copy does to one row. The zero Edit copies the row as it is.
type Edit struct {
	Drop bool // leave the row out
	// Added has a value for each of the Editor's added columns. It is valid until the next Edit.
	Added []Value
	// Cut lists what goes of the Editor's text column, in order. It is valid until the next Edit.
	Cut []Cut
}

// An Editor tells a copy how to differ from its file. What holds for a whole file, such as which
// columns it gains, belongs here; what holds for one row belongs in that row's Edit.
type Editor struct {
	// Add lists the scalar columns that the copy gains, after its own.
	Add []Column
	// Replace lets an added column take the place of a Parquet file's scalar column of that name, which is else a fault.
	Replace bool
	// Rename gives columns of a Parquet file other dotted names, by those that they have.
	Rename map[string]string
	// KeepsIndex lets the copy gain a column for the index of a data frame: see package pandas.
	KeepsIndex bool
	// Text names the column of plain text that rows may have cut, if any.
	Text string
	// Next is called once for each row that reading the file gives, in order, bad and skipped rows included.
	Next func() (Edit, error)
}

// Clashes reports whether a file's column, or the one that it is nested in, has the name of an added one.
// Letter case does not count, as Spark and DuckDB cannot tell such columns apart.
func Clashes(have, added string) bool {
	top, _, _ := strings.Cut(have, ".")
	return strings.EqualFold(have, added) || strings.EqualFold(top, added)
}

// Taken is the fault of a file that has a column of the name that a copy is to add.
func Taken(name string) error {
	return BadInputf("it has a column %q already: add that under another name, as in --add %s=dedup_%s", name, name, name)
}

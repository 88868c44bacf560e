package prune

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A Statement is the SQL that deletes a result's dropped rows by their ids.
type Statement struct {
	Table string `json:"table"`
	Rows  int64  `json:"rows"`

	verdicts *verdicts
}

// PrepareSQL checks that a result's rows can be told apart by their ids.
// The table's name is given as SQL. If it is empty, it is that of the table that was read.
func PrepareSQL(ctx context.Context, from, table string) (*Statement, error) {
	v, err := open(ctx, from)
	switch {
	case err != nil:
		return nil, err
	case v.summary.Settings.ID == "":
		return nil, corpus.BadInputf("%s has no ids for a statement to name; run the job again with --id", from)
	case v.summary.RepeatedIDs+v.summary.NullIDs > 0:
		return nil, corpus.BadInputf("%s has %d rows with a repeated or null id, "+
			"so a statement could delete a kept row with a dropped one; "+
			"run the job again with an --id that is unique, or use apply, which goes by position",
			from, v.summary.RepeatedIDs+v.summary.NullIDs)
	case v.summary.Index != nil:
		return nil, corpus.BadInputf("%s is a night of an index, which does not show all of a table's ids; "+
			"use a run without --index", from)
	}
	if table == "" && v.isOfOneTable() {
		table = sqlName(v.Files[0].Table)
	}
	if table == "" {
		return nil, corpus.BadInputf("give --table NAME: what your SQL engine calls the table")
	}
	return &Statement{Table: table, verdicts: v}, nil
}

// sqlName gives what Spark calls a table, if that can be known.
func sqlName(of corpus.Table) string {
	switch {
	case of.Format == corpus.Delta:
		return "delta.`" + strings.ReplaceAll(of.Name, "`", "``") + "`"
	case of.Catalog != "":
		return identifier(of.Name)
	}
	return ""
}

// identifier quotes, as Spark does, those parts of a dotted name that are no plain word.
func identifier(name string) string {
	parts := strings.Split(name, ".")
	for i, part := range parts {
		isPlain := part != "" && strings.Trim(strings.ToLower(part), "abcdefghijklmnopqrstuvwxyz_0123456789") == ""
		if !isPlain || part[0] <= '9' {
			parts[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
		}
	}
	return strings.Join(parts, ".")
}

// Write writes the one statement.
func (s *Statement) Write(ctx context.Context, out io.Writer) error {
	w := bufio.NewWriter(out)
	id := identifier(s.verdicts.summary.Settings.ID)
	if s.verdicts.isOfOneTable() {
		fmt.Fprintf(w, "-- For version %d of the table. If rows have been deleted or changed since, run the job again.\n",
			s.verdicts.Files[0].Table.Version)
	}
	fmt.Fprintf(w, "DELETE FROM %s WHERE ", s.Table)
	err := s.verdicts.each(ctx, []string{"keep", "id"}, func(values []corpus.Value) error {
		if values[0].Int != 0 {
			return nil
		}
		text, err := literal(values[1])
		if s.Rows == 0 {
			fmt.Fprintf(w, "%s IN (\n  %s", id, text)
		} else {
			fmt.Fprintf(w, ",\n  %s", text)
		}
		s.Rows++
		return err
	})
	if err != nil {
		return err
	}
	if s.Rows == 0 {
		fmt.Fprintln(w, "1 = 0;")
	} else {
		fmt.Fprintln(w, "\n);")
	}
	return w.Flush()
}

// literal writes a value so that Spark, Trino and DuckDB all read it alike. They disagree on quotes and backslashes
// in a string, and Spark fills in ${variables}, so those characters are spelt by their codes.
func literal(v corpus.Value) (string, error) {
	text := string(v.AppendText(nil))
	if _, isNumber := v.Number(); isNumber || v.Kind == corpus.KindBool {
		return text, nil
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, utf8.RuneError) {
		return "", corpus.BadInputf("the id %q is not UTF-8, so a statement would name another row", text)
	}
	if v.Kind == corpus.KindDate {
		return "DATE '" + text + "'", nil
	}
	var quoted strings.Builder
	for _, c := range text {
		if c < ' ' || strings.ContainsRune(`'\$`, c) {
			fmt.Fprintf(&quoted, "' || chr(%d) || '", c)
		} else {
			quoted.WriteRune(c)
		}
	}
	return "'" + quoted.String() + "'", nil
}

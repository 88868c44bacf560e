package prune

// A statement runs later, against whatever the table has become. So it lists each dropped row with its keeper, and
// deletes the row only if the table then has that keeper. Rows are named by id where that tells them apart. Otherwise
// an index of an Iceberg table can name them by file and position, which only Spark offers as columns.

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table/iceberg"
)

// A Statement is the SQL that deletes the rows that a result or an index drops.
type Statement struct {
	Table string `json:"table"`
	Rows  int64  `json:"rows"`

	verdicts *verdicts
	id       string            // the column
	paths    map[uint64]string // of each file, by origin, if rows are named by place
}

// PrepareSQL checks that the dropped rows can be named. The caller closes the statement.
// The table's name is given as SQL. If it is empty, it is that of the table that was read.
func PrepareSQL(ctx context.Context, from, table string) (*Statement, error) {
	v, err := open(ctx, from)
	if err != nil {
		return nil, err
	}
	s := &Statement{Table: cmp.Or(table, sqlName(v.table())), verdicts: v}
	if err = s.chooseNames(ctx); err == nil && s.Table == "" {
		err = corpus.BadInputf("give --table NAME: what your SQL engine calls the table")
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close releases the index, if there is one.
func (s *Statement) Close() { s.verdicts.close() }

func (s *Statement) chooseNames(ctx context.Context) error {
	v := s.verdicts
	if v.summary.Command != "" {
		return corpus.BadInputf("%s is a result of %s, and a statement needs one of run; use apply", v.folder.URL(""), v.summary.Command)
	}
	settings := v.summary.Settings
	isAmbiguous := v.summary.RepeatedIDs+v.summary.NullIDs > 0
	if v.index != nil {
		shares, err := sharesAnID(v.index)
		if err := cmp.Or(err, json.Unmarshal(v.index.Settings, &settings)); err != nil {
			return err
		}
		isAmbiguous = isAmbiguous || shares
	}
	s.id = identifier(cmp.Or(settings.ID, "id"))
	switch isIceberg := v.table().Format == corpus.Iceberg; {
	case settings.ID != "" && !isAmbiguous:
		return nil
	case !isIceberg || v.index == nil || !v.index.KnowsPlaces():
		otherWay := "use apply, which goes by position"
		if isIceberg {
			otherWay = "with --index, for a statement that goes by position"
		}
		return corpus.BadInputf("%s has rows with a repeated or null id, or no ids, so a statement could delete a kept row with a dropped one; "+
			"run the job again with an --id that is unique, or %s", v.folder.URL(""), otherWay)
	}
	files, err := v.listSeen(ctx)
	s.paths = map[uint64]string{}
	for i := 0; i < len(files) && err == nil; i++ {
		s.paths[index.OriginOf(&files[i])], err = iceberg.ListedPath(files[i])
	}
	return err
}

func isDropped(d *index.Document) bool { return !d.Status.IsKept() && d.Status != record.Removed }

// sharesAnID reports whether the id of some dropped row or keeper is null, or is that of another live row too.
func sharesAnID(r *index.Reader) (shares bool, _ error) {
	if !r.KnowsPlaces() {
		return false, nil
	}
	check := func(id corpus.Value) error {
		live := 0
		err := r.RowsNamed(id.AppendText(nil), func(d *index.Document) bool {
			if d.Status != record.Removed {
				live++
			}
			return live < 2
		})
		shares = shares || live != 1
		return err
	}
	err := r.Documents(func(d *index.Document) error {
		if shares || !isDropped(d) {
			return nil
		}
		if d.Status == record.Matched {
			return check(d.IDValue())
		}
		return cmp.Or(check(d.IDValue()), check(d.KeeperID()))
	})
	return shares, err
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

// eachPair calls visit with the values that name each dropped row, and then those that name its keeper.
// A row that matches a reference, or that an earlier result has dropped, has
// no keeper in the table, and stands as its own.
func (s *Statement) eachPair(ctx context.Context, visit func(...corpus.Value) error) error {
	if s.verdicts.index == nil {
		return s.verdicts.each(ctx, []string{"status", "id", "duplicate_of"}, func(values []corpus.Value) error {
			switch id, keeper := values[1], values[2]; string(values[0].Bytes) {
			case record.Duplicate.String():
				if id.Kind == corpus.KindInt && keeper.Kind == corpus.KindText { // the column also holds a reference's ids
					keeper, _ = corpus.Parse(keeper.Bytes, corpus.Int64)
				}
				return visit(id, keeper)
			case record.Matched.String(), record.Removed.String():
				return visit(id, id)
			}
			return nil
		})
	}
	return s.verdicts.index.Documents(func(d *index.Document) error {
		if !isDropped(d) {
			return nil
		}
		keeper := d.Of
		if d.Status == record.Matched {
			keeper = d.ID
		}
		if s.paths == nil {
			keeperID, _ := corpus.DecodeValue(keeper)
			return visit(d.IDValue(), keeperID)
		}
		var values []corpus.Value
		for _, place := range []index.Place{index.PlaceAfter(d.ID), index.PlaceAfter(keeper)} {
			values = append(values, corpus.Text([]byte(s.paths[place.Origin])), corpus.Int(int64(place.Position)))
		}
		return visit(values...)
	})
}

// The forms of the statement. An id that several rows have by the time that it runs is left alone.
const (
	deleteByID = `DELETE FROM {table} WHERE {id} IN (
WITH pairs(dropped, keeper) AS (VALUES
{pairs}
)
SELECT dropped FROM pairs
WHERE keeper IN (SELECT {id} FROM {table})
AND dropped IN (SELECT {id} FROM {table} GROUP BY {id} HAVING count(*) = 1)
);
`
	// Spark cannot read a Delta table in a subquery of a condition, so this form has joins.
	mergeByID = `MERGE INTO {table} AS target USING (
SELECT pairs.dropped FROM (VALUES
{pairs}
) AS pairs(dropped, keeper)
JOIN (SELECT DISTINCT {id} AS id FROM {table}) AS present ON present.id = pairs.keeper
JOIN (SELECT {id} AS id FROM {table} GROUP BY {id} HAVING count(*) = 1) AS alone ON alone.id = pairs.dropped
) AS going ON target.{id} = going.dropped
WHEN MATCHED THEN DELETE;
`
	deleteByPlace = `-- For Spark, since the table's ids do not tell its rows apart.
DELETE FROM {table} WHERE (_file, _pos) IN (
WITH pairs(file, pos, keeper_file, keeper_pos) AS (VALUES
{pairs}
)
SELECT file, CAST(pos AS BIGINT) FROM pairs
WHERE (keeper_file, CAST(keeper_pos AS BIGINT)) IN (SELECT _file, _pos FROM {table})
);
`
)

// Write writes the one statement.
func (s *Statement) Write(ctx context.Context, out io.Writer) error {
	form := deleteByID
	if s.paths != nil {
		form = deleteByPlace
	} else if s.verdicts.table().Format == corpus.Delta {
		form = mergeByID
	}
	head, tail, _ := strings.Cut(form, "{pairs}")
	names := strings.NewReplacer("{table}", s.Table, "{id}", s.id)
	w := bufio.NewWriter(out)
	err := s.eachPair(ctx, func(values ...corpus.Value) (err error) {
		texts := make([]string, len(values))
		for i, v := range values {
			if texts[i], err = literal(v); err != nil {
				return err
			}
		}
		before := ",\n"
		if s.Rows == 0 {
			before = names.Replace(head)
		}
		s.Rows++
		_, err = fmt.Fprintf(w, "%s  (%s)", before, strings.Join(texts, ", "))
		return err
	})
	if s.Rows == 0 {
		tail = "DELETE FROM {table} WHERE 1 = 0;\n"
	}
	if err != nil {
		return err
	}
	_, _ = w.WriteString(names.Replace(tail))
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

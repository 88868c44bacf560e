package moves

// The file review.csv goes to a person, and comes back with corrections.

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/crawl"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/sheetio"
)

// writeReview writes rows for a spreadsheet, which needs a byte order mark to read UTF-8,
// and an apostrophe not to take text for a formula.
func writeReview(w io.Writer, names []string, rows table) error {
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	if err := out.Write(names); err != nil {
		return err
	}
	cells := make([]string, len(names))
	err := rows(func(values []corpus.Value) error {
		for i, v := range values {
			cells[i] = string(v.AppendText(nil))
			if strings.IndexAny(cells[i], "=+-@") == 0 {
				cells[i] = "'" + cells[i]
			}
		}
		return out.Write(cells)
	})
	out.Flush()
	return cmp.Or(err, out.Error())
}

// A corrector applies the rows of a review to a result's moves.
type corrector struct {
	location string
	warn     func(string)
	moves    []Move
	found    []Move         // as the job left them
	places   map[string]int // of each old URL's key among the moves
	// corrections has the latest row that changed each old URL.
	corrections map[string]Move
}

// correct applies a review, whose rows may also add URLs. It returns the corrections too, by the keys of their old URLs.
func correct(ctx context.Context, moves []Move, location string, warn func(string)) ([]Move, map[string]Move, error) {
	files, err := input.List(ctx, []string{location}, nil, input.OwnOutput())
	if err != nil {
		return nil, nil, err
	}
	c := corrector{location: location, warn: warn, moves: moves, found: slices.Clone(moves)}
	c.places = make(map[string]int, len(moves))
	c.corrections = map[string]Move{}
	for i, m := range moves {
		u, _ := weburl.Parse(m.Old)
		c.places[u.Key()] = i
	}
	var columns []int // of old_url, verdict and new_url, once the header has been met
	rows := 0
	err = crawl.ReadCells(ctx, files[0], sheetio.Delimited, 0, resultLimits, func(_ int, cells []string) error {
		rows++
		if header := findHeader(cells); header != nil {
			columns = header
			rows = 0
			return nil
		}
		if columns == nil {
			return nil // a title
		}
		cell := func(column int) string {
			if columns[column] >= len(cells) {
				return ""
			}
			return strings.TrimSpace(cells[columns[column]])
		}
		if err := c.apply(Move{cell(0), strings.ToLower(cell(1)), cell(2)}); err != nil {
			return corpus.BadInputf("%s: row %d below the header: %w", location, rows, err)
		}
		return nil
	})
	if err == nil && columns == nil && rows > 0 {
		err = corpus.BadInputf("%s needs a header with old_url, verdict and new_url", location)
	}
	return c.moves, c.corrections, err
}

func findHeader(cells []string) (columns []int) {
	for _, name := range reviewColumns[:3] {
		column := slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
		if column < 0 {
			return nil
		}
		columns = append(columns, column)
	}
	return columns
}

// wildcard matches the signs of a glob or a regular expression that no usual URL has.
var wildcard = regexp.MustCompile(`\*|^\^|\$$|\$\{?\d|\(\.[+?]|/:[a-z]\w*(/|$)`)

func (c *corrector) apply(m Move) error {
	key, err := m.check()
	place, known := c.places[key]
	if !known && wildcard.MatchString(m.Old) {
		return fmt.Errorf("%.200s looks like a pattern, but each row is one URL; export --patterns joins the rules of a folder, "+
			"and a URL that has such a sign can be written with an escape, such as %%2A", m.Old)
	}
	if err != nil {
		return err
	}
	if known && place < len(c.found) && m.Verdict == c.found[place].Verdict && m.New == c.found[place].New {
		return nil // the row is as it was written
	}
	earlier, repeated := c.corrections[key]
	switch {
	case repeated && m.Verdict == Review:
		return nil
	case repeated && earlier.Verdict != Review && earlier != m:
		return fmt.Errorf("an earlier row says otherwise of %s", m.Old)
	case !known:
		place = len(c.moves)
		c.places[key] = place
		c.moves = append(c.moves, m)
	case m.Verdict == Review && c.moves[place].Verdict == Moved:
		c.warn(fmt.Sprintf("%s holds back %s, which has moved to %s; remove that row to export it",
			c.location, m.Old, c.moves[place].New))
	case m.Verdict != Moved && m.New != "" && m.New != c.moves[place].New:
		c.warn(fmt.Sprintf("%s: the new_url of %s is not the best guess, but its verdict is still %s; make that moved to export it",
			c.location, m.Old, m.Verdict))
	}
	c.corrections[key] = m
	c.moves[place].Verdict = m.Verdict
	c.moves[place].New = m.New
	return nil
}

// check returns the key of the old URL, and makes a target that is only a path absolute.
func (m *Move) check() (key string, err error) {
	old, err := weburl.Parse(m.Old)
	m.Verdict = cmp.Or(m.Verdict, Review)
	switch {
	case !utf8.ValidString(m.Old + m.New):
		err = errors.New("a URL is not in UTF-8; save the file as CSV UTF-8")
	case err != nil:
	case !slices.Contains([]string{Moved, Review, Gone}, m.Verdict):
		err = fmt.Errorf("the verdict is %.40q; write moved, gone or review", m.Verdict)
	case m.Verdict == Moved && m.New == "":
		err = errors.New("the verdict is moved, but new_url is empty")
	case m.Verdict == Moved:
		if strings.HasPrefix(m.New, "/") {
			scheme, _, _ := strings.Cut(m.Old, ":")
			m.New = scheme + "://" + old.Host + m.New
		}
		_, err = weburl.Parse(m.New)
	}
	return old.Key(), err
}

// checkTargets warns of each typed target that is on the crawled site, but is no URL of either crawl.
func checkTargets(ctx context.Context, dir string, moves []Move, corrections map[string]Move, warn func(string)) error {
	unknown := map[string][]Move{}
	for _, m := range corrections {
		if target, _ := weburl.Parse(m.New); m.Verdict == Moved {
			unknown[target.Key()] = append(unknown[target.Key()], m)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	hosts := map[string]bool{}
	meet := func(address string) {
		u, _ := weburl.Parse(address)
		hosts[u.Host] = true
		delete(unknown, u.Key())
	}
	for _, m := range moves {
		meet(m.Old) // such a target is followed to its own
	}
	err := Live(ctx, dir, meet)
	var warnings []string
	for _, ofTarget := range unknown {
		for _, m := range ofTarget {
			message := fmt.Sprintf("%s sends %.200s to %.200s, which the new crawl lacks", reviewFile, m.Old, m.New)
			if target, _ := weburl.Parse(m.New); wildcard.MatchString(m.New) {
				warnings = append(warnings, message+"; it looks like a pattern, but is taken as one URL")
			} else if hosts[target.Host] {
				warnings = append(warnings, message)
			}
		}
	}
	slices.Sort(warnings)
	for _, message := range warnings {
		warn(message)
	}
	return err
}

package moves

// The file review.csv goes to a person, and comes back with corrections.

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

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

// suggestedColumn repeats the verdict that the job wrote. A row whose verdict is still that is not the user's,
// so it does not overrule a later run.
const suggestedColumn = "suggested"

// An edit is a row of a review that a person has written or changed.
type edit struct {
	Move
	row int // below the header
}

// A review is the edits in review.csv.
type review struct {
	location string
	warn     func(string)
	edits    map[string][]edit // by the key of the old URL
	guesses  map[uint64]uint64 // for the other rows, a hash of new_url by a hash of old_url
}

func (r *review) fault(row int, err error) error {
	return corpus.BadInputf("%s: row %d below the header: %w", r.location, row, err)
}

func (r *review) read(ctx context.Context) error {
	files, err := input.List(ctx, []string{r.location}, nil, input.OwnOutput())
	if err != nil {
		return err
	}
	r.edits = map[string][]edit{}
	r.guesses = map[uint64]uint64{}
	var header []string
	rows := 0
	err = crawl.ReadCells(ctx, files[0], sheetio.Delimited, 0, corpus.ProcessLimits(), func(_ int, cells []string) error {
		rows++
		if names := asHeader(cells); names != nil {
			header = names
			rows = 0
			return nil
		}
		if header == nil {
			return nil // a title
		}
		cell := func(name string) string {
			if column := slices.Index(header, name); column >= 0 && column < len(cells) {
				return strings.TrimSpace(cells[column])
			}
			return ""
		}
		m := Move{Old: cell("old_url"), Verdict: cmp.Or(strings.ToLower(cell("verdict")), Review), New: cell("new_url"), Corrected: true}
		suggested := strings.ToLower(cell(suggestedColumn))
		if !slices.Contains(header, suggestedColumn) {
			suggested = suggestedFor(cell("reason"))
		}
		if m.Verdict == suggested {
			r.guesses[xxh3.HashString(m.Old)] = xxh3.HashString(m.New)
			return ctx.Err()
		}
		key, err := m.check()
		if err != nil && wildcard.MatchString(m.Old) {
			err = errPattern(m.Old)
		}
		if err != nil {
			return r.fault(rows, err)
		}
		r.edits[key] = append(r.edits[key], edit{m, rows})
		return ctx.Err()
	})
	if err == nil && header == nil && rows > 0 {
		err = corpus.BadInputf("%s needs a header with old_url, verdict and new_url", r.location)
	}
	return err
}

// suggestedFor tells from a row's reason what the job wrote, for a file that lacks the column for that.
func suggestedFor(reason string) string {
	switch reason {
	case "":
		return ""
	case nothingLikeIt, "old redirect; " + nothingLikeIt:
		return Gone
	}
	return Review
}

// asHeader returns the names in a row, or nil if it is not the header.
func asHeader(cells []string) (names []string) {
	if !slices.ContainsFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), "old_url") }) {
		return nil
	}
	for _, cell := range cells {
		names = append(names, strings.ToLower(strings.TrimSpace(cell)))
	}
	if !slices.Contains(names, "verdict") || !slices.Contains(names, "new_url") {
		return nil
	}
	return names
}

// wildcard matches the signs of a glob or a regular expression that no usual URL has.
var wildcard = regexp.MustCompile(`\*|^\^|\$$|\$\{?\d|\(\.[+?]|/:[a-z]\w*(/|$)`)

func errPattern(old string) error {
	return fmt.Errorf("%.200s looks like a pattern, but each row is one URL; export --patterns joins the rules of a folder, "+
		"and a URL that has such a sign can be written with an escape, such as %%2A", old)
}

// correct returns a move of the job as the review has it, and uses up the edits of its URL.
func (r *review) correct(found Move) (Move, error) {
	var edits []edit
	if len(r.edits) > 0 {
		old, _ := weburl.Parse(found.Old)
		edits = r.edits[old.Key()]
		delete(r.edits, old.Key())
	}
	m, err := r.settle(found, edits)
	guess, isListed := r.guesses[xxh3.HashString(found.Old)]
	isRetyped := m.New != "" && m.New != found.New || isListed && guess != xxh3.HashString(found.New) && guess != xxh3.HashString("")
	switch {
	case m.Verdict == Review && found.Verdict == Moved:
		r.warn(fmt.Sprintf("%s holds back %s, which has moved to %s; remove that row to export it", r.location, m.Old, found.New))
	case m.Verdict != Moved && m.Verdict != Leave && isRetyped:
		r.warn(fmt.Sprintf("%s: the new_url of %s is not the best guess, but its verdict is still %s; make that moved to export it",
			r.location, m.Old, m.Verdict))
	}
	return m, err
}

// settle applies the edits of one URL. A row that settles it counts for more than one that leaves it for review.
func (r *review) settle(found Move, edits []edit) (Move, error) {
	m := found
	for _, e := range edits {
		isAsFound := e.Verdict == found.Verdict && e.New == found.New
		switch {
		case isAsFound, m.Corrected && e.Verdict == Review:
		case m.Corrected && m.Verdict != Review && (m.Verdict != e.Verdict || m.New != e.New):
			return m, r.fault(e.row, fmt.Errorf("an earlier row says otherwise of %s", e.Old))
		default:
			m = Move{Old: found.Old, Verdict: e.Verdict, New: e.New, Corrected: true}
		}
	}
	return m, nil
}

// eachAdded calls each for the URLs whose edits are not used up, in the order of the file.
func (r *review) eachAdded(each func(Move)) error {
	for _, edits := range slices.SortedFunc(maps.Values(r.edits), func(a, b []edit) int { return a[0].row - b[0].row }) {
		first := edits[0]
		if wildcard.MatchString(first.Old) {
			return r.fault(first.row, errPattern(first.Old))
		}
		m, err := r.settle(Move{Old: first.Old}, edits)
		if err != nil {
			return err
		}
		each(m)
	}
	return nil
}

// check returns the key of the old URL, and makes a target that is only a path absolute.
func (m *Move) check() (key string, err error) {
	old, err := weburl.Parse(m.Old)
	switch {
	case !utf8.ValidString(m.Old + m.New):
		err = errors.New("a URL is not in UTF-8; save the file as CSV UTF-8")
	case err != nil:
	case !slices.Contains([]string{Moved, Review, Gone, Leave}, m.Verdict):
		err = fmt.Errorf("the verdict is %.40q; write moved, gone, leave or review", m.Verdict)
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

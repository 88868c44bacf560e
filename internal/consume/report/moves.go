package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/consume/redirect"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/moves"
)

// movesOfVerdict bounds each list, so that a browser can still open the page.
const movesOfVerdict = 800

// visitsColumn is the place of the visits among the columns that are read.
const visitsColumn = 7

// askedFor is the key of the list that --id fills, beside those of the verdicts.
const askedFor = "asked"

// A move is a card that still lacks its texts.
type move struct {
	position int64
	*card
}

// movesRead is the table of moves, with the corrections of review.csv.
type movesRead struct {
	samples map[string]*sample[move]
	counts  map[string]int64
	scores  [101]int64
	edited  int64
}

// A settlement is what export would make of a result.
type settlement struct {
	moves     []moves.Move      // with the corrections of review.csv
	faults    map[string]string // why an old URL gets no rule in spite of its verdict
	live      map[string]bool   // by key, the unsettled old URLs that still answer
	warnings  []string
	hasVisits bool
}

func readSettlement(ctx context.Context, from folder) (*settlement, error) {
	found, err := moves.Open(ctx, from.URL(""))
	if err != nil {
		return nil, err
	}
	s := &settlement{live: map[string]bool{}}
	if s.faults, err = redirect.Survey(ctx, found); err != nil {
		return nil, err
	}
	err = found.Moves(ctx, func(message string) { s.warnings = append(s.warnings, message) }, func(m moves.Move) {
		s.moves = append(s.moves, m)
		if m.Verdict == moves.Review {
			s.live[urlKey(m.Old)] = false
		}
	})
	if err != nil {
		return nil, err
	}
	return s, found.Live(ctx, func(url string) {
		if _, isUnsettled := s.live[urlKey(url)]; isUnsettled {
			s.live[urlKey(url)] = true
		}
	})
}

// listOf returns the verdict under which a move is counted. One that export leaves out is still to review.
func (s *settlement) listOf(m moves.Move) string {
	if s.faults[m.Old] != "" {
		return moves.Review
	}
	return m.Verdict
}

// readMoves samples the moves as export would write them. The most visited come first, and then the doubtful:
// moves with the lowest scores, and the others with the highest.
func readMoves(ctx context.Context, from folder, settled *settlement, r *review, ids []string) (*movesRead, error) {
	corrected := settled.moves
	read := &movesRead{samples: map[string]*sample[move]{}, counts: map[string]int64{}}
	for _, key := range []string{askedFor, moves.Review, moves.Moved, moves.Gone, moves.Leave} {
		read.samples[key] = &sample[move]{size: movesOfVerdict}
	}
	unseen := map[string]string{}
	for _, id := range ids {
		unseen[urlKey(id)] = id
	}
	position := int64(-1)
	add := func(values []corpus.Value) {
		position++
		if position >= int64(len(corrected)) {
			return // the result was replaced meanwhile
		}
		m := corrected[position]
		order := -values[3].Float
		if m.Verdict == moves.Moved {
			order = -order
		}
		if settled.hasVisits {
			order = order/2 - float64(values[visitsColumn].Int)
		}
		if isEdited(m, values) {
			read.edited++
			order = math.Inf(-1)
		}
		if !values[2].IsNull() {
			read.scores[percentOf(values[3].Float)]++
		}
		key := settled.listOf(m)
		read.counts[key]++
		if _, asked := unseen[urlKey(m.Old)]; asked {
			delete(unseen, urlKey(m.Old))
			key = askedFor
		}
		if s := read.samples[key]; s != nil {
			s.offer(rank{order, draw(position)}, func() move { return move{position, settled.card(m, values, r)} })
		}
	}
	columns := []string{"old_url", "verdict", "new_url", "score", "runner_up_url", "runner_up_score", "reason"}
	if settled.hasVisits {
		columns = append(columns, "visits")
	}
	if err := from.readTable(ctx, "moves", columns, add); err != nil {
		return nil, err
	}
	for position+1 < int64(len(corrected)) { // the URLs that only review.csv has
		add(make([]corpus.Value, len(columns)))
	}
	if len(unseen) > 0 {
		return nil, corpus.BadInputf("--id: %q is not among the vanished URLs of %s", slices.Min(slices.Collect(maps.Values(unseen))), from.URL(""))
	}
	return read, addExcerpts(ctx, from, read.samples)
}

// isEdited reports whether review.csv says otherwise than a row of the table.
func isEdited(m moves.Move, values []corpus.Value) bool {
	return m.Verdict != text(values[1]) || m.Verdict == moves.Moved && m.New != text(values[2])
}

func movesPage(ctx context.Context, from folder, ids []string) (*page, error) {
	var summary struct {
		Moved, Review, Gone int64
		OldPages            int64 `json:"old_pages"`
		NewPages            int64 `json:"new_pages"`
		Seconds             float64
		Warnings            []string
		Visits              *moves.Visits
	}
	if _, err := from.ReadSummary(ctx, &summary); err != nil {
		return nil, err
	}
	settled, err := readSettlement(ctx, from)
	if err != nil {
		return nil, err
	}
	settled.hasVisits = summary.Visits != nil
	r, err := readReview(ctx, from)
	if err != nil {
		return nil, err
	}
	read, err := readMoves(ctx, from, settled, r, ids)
	if err != nil {
		return nil, err
	}
	summary.Moved = read.counts[moves.Moved]
	summary.Review = read.counts[moves.Review]
	summary.Gone = read.counts[moves.Gone]

	vanished := summary.Moved + summary.Review + summary.Gone + read.counts[moves.Leave]
	p := &page{
		Headline: fmt.Sprintf("A new address for %s of %s", comma(summary.Moved), count(vanished, "vanished page")),
		Lead: "Each URL that the old site has and the new one lacks was compared with the new pages. " +
			"Only those that moved are exported as redirects. Settle the others below, or in review.csv.",
		Review: r,
		Figures: []figure{
			{"Old pages", comma(summary.OldPages), comma(summary.NewPages) + " in the new site"},
			{"Moved", comma(summary.Moved), percent(summary.Moved, vanished) + " of those that vanished"},
			{"To review", comma(summary.Review), percent(summary.Review, vanished)},
			{"Gone", comma(summary.Gone), percent(summary.Gone, vanished)},
		},
		Details: []*chart{{
			Title: "Score of the best guess", Note: "Vanished pages, from each score up to the next.",
			Columns: histogram(&read.scores, 0),
		}},
		Measure: "score",
		Footer:  "The search took " + duration(summary.Seconds) + ".",
	}
	for _, warning := range head(summary.Warnings, maxWarnings) {
		p.Advice = append(p.Advice, advice{Title: "The search warned", Text: tidy(warning) + "."})
	}
	for _, warning := range head(settled.warnings, maxWarnings) {
		p.Advice = append(p.Advice, advice{Title: "Check review.csv", Text: warning + "."})
	}
	if read.edited > 0 {
		p.Lead += fmt.Sprintf(" This page includes %s from that file, as export would.", count(read.edited, "correction"))
	}
	if r == nil {
		p.Advice = append(p.Advice, advice{Title: "Too much to settle here", Text: "Edit review.csv in a spreadsheet."})
	}
	first := func(doubtful string) string {
		if settled.hasVisits {
			return "The most visited come first."
		}
		return "The " + doubtful + " come first."
	}
	for _, tab := range []struct {
		verdict, title, note string
		total                int64
	}{
		{askedFor, "Asked for", "The old URLs that --id names.", 0},
		{moves.Review, "To review", "These get no rule yet. " + first("best guesses"), summary.Review},
		{moves.Moved, "Moved", "These would be redirected. " + first("least certain"), summary.Moved},
		{moves.Gone, "Gone", "Nothing new is like these. " + first("nearest misses"), summary.Gone},
		{moves.Leave, "Left as they are", "These need no rule.", read.counts[moves.Leave]},
	} {
		if tab.verdict == askedFor && len(ids) == 0 || tab.verdict == moves.Leave && tab.total == 0 {
			continue
		}
		l := list{Title: tab.title, Note: tab.note}
		for _, m := range read.samples[tab.verdict].items() {
			l.Cards = append(l.Cards, *m.card)
		}
		if tab.total > movesOfVerdict {
			l.Note += fmt.Sprintf(" Here are %s of %s.", comma(movesOfVerdict), comma(tab.total))
			p.Coverage = "The lists and the search cover a sample. To see any other old URL: batchdedup report DIR --id URL"
		}
		p.Lists = append(p.Lists, l)
	}
	return p, nil
}

// card shows a row of the table, and m, which is what review.csv makes of it. The review may be nil.
func (s *settlement) card(m moves.Move, values []corpus.Value, r *review) *card {
	url := func(column int) string { return cmp.Or(wholeName(text(values[column])), "none") }
	c := &card{Score: math.NaN(), Caption: shortName(text(values[6])), Sides: []side{
		{Role: "Old page", Name: wholeName(m.Old)}, {Role: "Best guess", Name: url(2)}, {Role: "Runner-up", Name: url(4)},
	}}
	if !values[2].IsNull() {
		c.Score = values[3].Float
	}
	if !values[4].IsNull() {
		c.Sides[2].Role += ", " + card{Score: values[5].Float}.Rounded()
	}
	if isEdited(m, values) {
		c.Note = "Corrected in review.csv: " + m.Verdict
		if m.Verdict == moves.Moved {
			c.Note += " to “" + wholeName(m.New) + "”"
		}
	}
	if why := s.faults[m.Old]; why != "" {
		c.Note = strings.TrimPrefix(c.Note+". It gets no rule: "+wholeName(why), ". ")
	} else if s.live[urlKey(m.Old)] {
		c.Note = strings.TrimPrefix(c.Note+". This URL still answers, so it gets no rule whatever you decide", ". ")
	}
	if s.hasVisits {
		c.Caption = count(values[visitsColumn].Int, "visit") + " · " + c.Caption
	}
	if r != nil {
		c.Decision = &decision{
			Old: m.Old, Verdict: m.Verdict, New: m.New,
			Best: text(values[2]), RunnerUp: text(values[4]), Rows: r.rowsByURL[urlKey(m.Old)],
		}
	}
	return c
}

// addExcerpts fills the cards from the table _pages, which matches moves row for row.
func addExcerpts(ctx context.Context, from folder, samples map[string]*sample[move]) error {
	cards := map[int64]*card{}
	for _, s := range samples {
		for _, m := range s.items() {
			cards[m.position] = m.card
		}
	}
	position := int64(-1)
	columns := []string{"old_title", "new_title", "runner_up_title", "old_excerpt", "new_excerpt", "runner_up_excerpt"}
	return from.readTable(ctx, "_pages", columns, func(values []corpus.Value) {
		position++
		if c := cards[position]; c != nil {
			c.Passages = []passage{nil}
			for i := range c.Sides {
				c.Sides[i].Title = shortName(text(values[i]))
				c.Passages[0] = append(c.Passages[0], opening(text(values[len(c.Sides)+i])))
			}
		}
	})
}

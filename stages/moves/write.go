package moves

// The result is written by one goroutine, in the order of the old URLs, from an external sort.

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/parquetio"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

// A row is an answer as the tables show it. A guess that is missing has no URL.
type row struct {
	*answer
	best, second guess
	dated        bool
}

// cells has every column of every table.
var cells = map[string]struct {
	corpus.Type
	of func(*row) corpus.Value
}{
	"old_url":           {corpus.String, func(r *row) corpus.Value { return text(r.Page.URL) }},
	"verdict":           {corpus.String, func(r *row) corpus.Value { return text(r.Verdict) }},
	suggestedColumn:     {corpus.String, func(r *row) corpus.Value { return text(r.Verdict) }},
	"new_url":           {corpus.String, func(r *row) corpus.Value { return text(r.best.URL) }},
	"score":             {corpus.Float64, func(r *row) corpus.Value { return scoreOf(&r.best) }},
	"runner_up_url":     {corpus.String, func(r *row) corpus.Value { return text(r.second.URL) }},
	"runner_up_score":   {corpus.Float64, func(r *row) corpus.Value { return scoreOf(&r.second) }},
	"reason":            {corpus.String, func(r *row) corpus.Value { return text(r.Reason) }},
	"last_seen":         {corpus.MillisUTC, func(r *row) corpus.Value { return r.date(&r.Page, r.Page.LastSeen) }},
	"new_first_seen":    {corpus.MillisUTC, func(r *row) corpus.Value { return r.date(&r.best.page, r.best.FirstSeen) }},
	"new_last_seen":     {corpus.MillisUTC, func(r *row) corpus.Value { return r.date(&r.best.page, r.best.LastSeen) }},
	"via":               {corpus.String, func(r *row) corpus.Value { return text(strings.Join(r.Via, "\n")) }},
	"visits":            {corpus.Int64, func(r *row) corpus.Value { return corpus.Int(r.Finding.Visits) }},
	"old_title":         {corpus.String, func(r *row) corpus.Value { return text(r.Page.Title) }},
	"old_excerpt":       {corpus.String, func(r *row) corpus.Value { return text(r.Page.Excerpt) }},
	"new_title":         {corpus.String, func(r *row) corpus.Value { return text(r.best.Title) }},
	"new_excerpt":       {corpus.String, func(r *row) corpus.Value { return text(r.best.Excerpt) }},
	"runner_up_title":   {corpus.String, func(r *row) corpus.Value { return text(r.second.Title) }},
	"runner_up_excerpt": {corpus.String, func(r *row) corpus.Value { return text(r.second.Excerpt) }},
}

var (
	guessColumns  = strings.Fields("old_url verdict new_url score runner_up_url runner_up_score reason")
	movesColumns  = slices.Concat(guessColumns, strings.Fields("last_seen new_first_seen new_last_seen via"))
	reviewColumns = slices.Concat(guessColumns, strings.Fields("old_title new_title runner_up_title"))
	pagesColumns  = strings.Fields("old_url old_title old_excerpt new_title new_excerpt runner_up_title runner_up_excerpt")
	liveColumns   = []string{"new_url"}
	stayedColumns = []string{"old_url", "new_url"}
)

func text(s string) corpus.Value {
	if s == "" {
		return corpus.Value{}
	}
	return corpus.Text([]byte(s))
}

func scoreOf(g *guess) corpus.Value {
	if g.URL == "" {
		return corpus.Value{}
	}
	return corpus.Float(math.Round(1000*float64(g.score())) / 1000)
}

func (r *row) date(of *page, seconds int64) corpus.Value {
	if !r.dated || of.URL == "" {
		return corpus.Value{}
	}
	return corpus.Value{Kind: corpus.KindMillis, Int: 1000 * seconds}
}

// A writer makes the tables of a result from the answers.
type writer struct {
	*job
	shuffler *shuffle.Shuffler
	memory   int
	damage   error
}

func (w *writer) fail(err error) { w.damage = err }

// write stages the files of the result.
func (j *job) write(ctx context.Context, answers, live, stayed []shuffle.Run) ([]result.File, error) {
	w := writer{job: j, shuffler: j.session.Runner.Shuffler(ctx), memory: j.session.Runner.Memory / 4}
	defer w.shuffler.Close()
	byURL, byVisits, err := w.sortAnswers(answers, live)
	if err != nil {
		return nil, err
	}
	liveRows := table(func(add func([]corpus.Value) error) (err error) {
		in := w.shuffler.Records(live, shuffle.All(), w.memory)
		for err == nil && in.Next() {
			err = add([]corpus.Value{corpus.Text(in.Value)})
		}
		return cmp.Or(err, in.Err())
	})
	stayedRows := table(func(add func([]corpus.Value) error) (err error) {
		in := w.shuffler.Records(stayed, shuffle.All(), w.memory)
		for err == nil && in.Next() {
			var s stay
			decode(w.fail, in.Value, &s)
			if w.site.has(s.Old) {
				err = add([]corpus.Value{text(s.Old), text(s.New)})
			}
		}
		return cmp.Or(err, in.Err(), w.damage)
	})
	var visits []string
	if len(j.Traffic) > 0 {
		visits = []string{"visits"}
	}
	ofMoves := slices.Concat(movesColumns, visits)
	ofReview := slices.Concat(reviewColumns, visits, []string{suggestedColumn})
	var files []result.File
	for _, file := range []struct {
		name  string
		write func(io.Writer) error
	}{
		{movesFolder + part, w.rows(byURL, ofMoves).parquet(ofMoves)},
		{pagesFolder + part, w.rows(byURL, pagesColumns).parquet(pagesColumns)},
		{liveFolder + part, liveRows.parquet(liveColumns)},
		{stayedFolder + part, stayedRows.parquet(stayedColumns)},
		{freshReview, func(out io.Writer) error { return writeReview(out, ofReview, w.rows(byVisits, ofReview)) }},
	} {
		staged, err := j.session.Out.Stage(ctx, file.name, file.write)
		if err != nil {
			return nil, err
		}
		files = append(files, staged)
	}
	return files, nil
}

// sortAnswers finishes and counts the answers. It returns all of them by URL, and those to review with the most
// visited first. Each value is the URL, the answer, and the URL's length in four bytes.
func (w *writer) sortAnswers(answers, live []shuffle.Run) (byURL, byVisits []shuffle.Run, err error) {
	f := follower{answers: w.shuffler.Finder(answers), live: w.shuffler.Finder(live), fail: w.fail}
	all := shuffle.NewRecordSorter(w.shuffler.Spill(), w.memory)
	doubtful := shuffle.NewRecordSorter(w.shuffler.Spill(), w.memory)
	verdicts := map[string]int64{}
	visits := map[string]int64{}
	var codec codec
	var lacking shortfall
	in := w.shuffler.Records(answers, shuffle.All(), w.memory)
	for in.Next() {
		a := decodeAnswer(w.fail, in.Value)
		if a.Finding.Absence == oldRedirect {
			f.followRedirect(a)
		} else {
			f.followMoves(a)
		}
		w.site.holdBackStrangers(a)
		lacking.add(a)
		verdicts[a.Verdict]++
		visits[a.Verdict] += a.Finding.Visits
		name := []byte(a.Page.URL + "\x00")
		value := [][]byte{name, codec.encode(a), binary.LittleEndian.AppendUint32(nil, uint32(len(name)))}
		all.Add(0, value...)
		switch rank := ^uint64(a.Finding.Visits) << 1; a.Verdict {
		case Review:
			doubtful.Add(rank, value...)
		case Gone:
			doubtful.Add(rank+1, value...)
		}
	}
	w.summary.Moved = verdicts[Moved]
	w.summary.Review = verdicts[Review]
	w.summary.Gone = verdicts[Gone]
	if len(w.Traffic) > 0 {
		w.summary.Visits = newVisits(visits)
	}
	byURL, allErr := all.Finish()
	byVisits, err = doubtful.Finish()
	return byURL, byVisits, cmp.Or(in.Err(), f.answers.Err(), f.live.Err(), w.damage, allErr, err, w.checkComplete(lacking))
}

// rows returns some columns of the answers that sortAnswers has sorted.
func (w *writer) rows(sorted []shuffle.Run, names []string) table {
	return func(add func([]corpus.Value) error) (err error) {
		values := make([]corpus.Value, len(names))
		in := w.shuffler.Records(sorted, shuffle.All(), w.memory)
		for err == nil && in.Next() {
			end := len(in.Value) - 4
			a := decodeAnswer(w.fail, in.Value[binary.LittleEndian.Uint32(in.Value[end:]):end])
			var guesses [2]guess
			copy(guesses[:], a.Guesses)
			r := row{answer: a, best: guesses[0], second: guesses[1], dated: w.Index != ""}
			for i, name := range names {
				values[i] = cells[name].of(&r)
			}
			err = add(values)
		}
		return cmp.Or(err, in.Err(), w.damage)
	}
}

// A table passes each of its rows to add.
type table func(add func([]corpus.Value) error) error

func (rows table) parquet(names []string) func(io.Writer) error {
	return func(w io.Writer) error {
		columns := make([]corpus.Column, len(names))
		for i, name := range names {
			columns[i] = corpus.Column{Name: name, Type: cells[name].Type}
		}
		out, err := parquetio.NewWriter(w, columns)
		if err != nil {
			return err
		}
		return cmp.Or(rows(out.Append), out.Close())
	}
}

// publish moves the staged files into place. The last is the list to review, which takes the place of
// an earlier one only if nobody has edited that.
func (j *job) publish(ctx context.Context, files []result.File, earlierSum uint64, started time.Time) error {
	s := &j.summary
	s.ReviewSum = files[len(files)-1].Sum
	sum, exists, err := checksum(ctx, j.session.Out, reviewFile)
	if err == nil {
		err = j.session.Out.Replace(ctx, "", files)
	}
	if edited := exists && sum != earlierSum && sum != s.ReviewSum; edited {
		j.warn("%s has been edited and stays as it is, and only the rows that you changed count; copy into it those rows of %s that you settle",
			store.Join(j.Out, reviewFile), freshReview)
	} else if err == nil {
		err = j.session.Out.Move(ctx, freshReview, reviewFile)
	}
	if err != nil {
		return err
	}
	s.Stages = j.session.Runner.Reports
	s.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	for _, stage := range s.Stages {
		s.TasksReused += stage.Reused
	}
	return j.session.Out.WriteSummary(ctx, s)
}

func checksum(ctx context.Context, s store.Store, name string) (sum uint64, exists bool, err error) {
	entry, err := s.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	}
	hash := xxh3.New()
	if err == nil {
		_, err = io.Copy(hash, task.Open(ctx, s, entry))
	}
	return hash.Sum64(), true, err
}

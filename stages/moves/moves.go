// Package moves finds where the URLs went that one crawl of a site has and a later one lacks.
//
//	read     each split, or the index: captures, by URL
//	join     the two crawls' captures of each URL; list their terms
//	screen   by content: find the one page that many URLs now serve
//	count    by term: how many pages of each crawl have it; index the rare ones
//	weigh    by URL: a profile of each lost page and each target, without the template
//	match    look up each lost page's rarest terms, and score the targets that they lead to
//	learn    count the rewriting rules that confident moves follow
//	rank     by folder: add what the neighbours and the rules say, and judge each shortlist
//	contest  by target: doubt a claim that another page has a better one to
//
// These are tasks over the same runner and shuffle as the stages of a deduplication, so a broken job
// resumes, and nothing in memory grows with the crawls.
package moves

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// A Config has a field for each flag of the command.
type Config struct {
	Old, New []string
	Index    string
	BaseURL  string
	MapURL   []weburl.Mapping
	SkipBad  float64
	MaxGone  *float64 // nil for the default

	Redirects, Traffic                 []string
	URLColumn, TitleColumn, TextColumn string

	Out, Work string
	Overwrite bool
	Memory    int64
	Workers   int

	Progress func(task.Progress)
	Warn     func(message string)
}

// A Summary is the file summary.json.
type Summary struct {
	Command     string   `json:"command"`
	Format      int      `json:"format"`
	Moved       int64    `json:"moved"`
	Review      int64    `json:"review"`
	Gone        int64    `json:"gone"`
	OldPages    int64    `json:"old_pages"`
	NewPages    int64    `json:"new_pages"`
	ErrorPages  int64    `json:"stand_ins"`
	Replaced    int64    `json:"replaced"` // live URLs that now hold different content
	Visits      *Visits  `json:"visits,omitempty"`
	Skipped     int64    `json:"skipped"`
	Malformed   int64    `json:"malformed_urls"`
	Seconds     float64  `json:"seconds"`
	TasksReused int      `json:"tasks_reused"`
	Warnings    []string `json:"warnings"`
	// ReviewSum is the checksum of review.csv as it was written, by which an edit shows.
	ReviewSum uint64        `json:"review_sum,string"`
	Stages    []task.Report `json:"stages"`
}

// Visits are those of the vanished URLs, by verdict.
type Visits struct {
	Moved   int64   `json:"moved"`
	Review  int64   `json:"review"`
	Gone    int64   `json:"gone"`
	Covered float64 `json:"covered"` // the share of them that is moved
}

func newVisits(byVerdict map[string]int64) *Visits {
	v := &Visits{Moved: byVerdict[Moved], Review: byVerdict[Review], Gone: byVerdict[Gone], Covered: 1}
	if total := v.Moved + v.Review + v.Gone; total > 0 {
		v.Covered = float64(v.Moved) / float64(total)
	}
	return v
}

// The outputs of tasks. Pairs are written (key, value), and records key: value. A page's number is
// an even hash of its URL.
const (
	captures   task.RecordFile = "captures"   // page: capture
	terms      task.PairFile   = "terms"      // (term, page + side)
	changes    task.RecordFile = "changes"    // digest of new content: change
	errorPages task.PairFile   = "errorpages" // (page, 0)
	oldCounts  task.PairFile   = "oldcounts"  // (page, count)
	newCounts  task.PairFile   = "newcounts"  // (page, count)
	postings   task.PairFile   = "postings"   // (rare term, target)
	lost       task.RecordFile = "lost"       // page: profile
	targets    task.RecordFile = "targets"    // page: profile
	live       task.RecordFile = "live"       // page: URL
	stayed     task.RecordFile = "stayed"     // page: stay
	shortlists task.RecordFile = "shortlists" // hash of folder: answer
	examples   task.PairFile   = "examples"   // (rewriting rule, page)
	claims     task.RecordFile = "claims"     // best guess: answer
	answers    task.RecordFile = "answers"    // page: answer
)

var (
	readStage    = task.NewStage("read", readTask)
	joinStage    = task.NewStage("join", joinTask)
	screenStage  = task.NewStage("screen", screenTask)
	countStage   = task.NewStage("count", countTask)
	weighStage   = task.NewStage("weigh", weighTask)
	matchStage   = task.NewStage("match", matchTask)
	rankStage    = task.NewStage("rank", rankTask)
	contestStage = task.NewStage("contest", contestTask)
)

type job struct {
	Config
	session   *result.Session
	summary   Summary
	site      site
	livePages int64 // of the new crawl
}

// Run finds the moves and publishes them. If the work folder holds part of the same job, it goes on from there.
func Run(ctx context.Context, config Config) (_ *Summary, err error) {
	started := time.Now()
	j := &job{Config: config, summary: Summary{Command: command, Format: format, Warnings: []string{}}}
	reads, err := j.plan(ctx)
	if err != nil {
		return nil, err
	}
	resources, err := task.Share(j.Memory, j.Workers)
	if err != nil {
		return nil, err
	}
	j.session, err = result.Open(ctx, j.Out, j.Work, resources)
	if err != nil {
		return nil, err
	}
	j.session.Runner.Observe = j.Progress
	if err := j.session.Lock(ctx); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.session.Close()) }()
	var earlier Summary
	finished, err := j.session.Out.ReadSummary(ctx, &earlier)
	if finished && !j.Overwrite {
		return nil, result.ErrFinished(j.Out)
	}
	if !finished && err != nil {
		return nil, err
	}
	if err := j.session.Out.CheckFree(ctx, movesFolder); err != nil {
		return nil, err
	}
	return &j.summary, j.session.Complete(ctx, result.Steps{
		Stage: func(ctx context.Context) ([]result.File, error) { return j.stages(ctx, reads) },
		Publish: func(ctx context.Context, files []result.File) error {
			return j.publish(ctx, files, earlier.ReviewSum, started)
		},
	})
}

// stages is the whole job, up to the staged files of its result.
func (j *job) stages(ctx context.Context, reads []task.Spec[source]) ([]result.File, error) {
	r := j.session.Runner
	var none task.None
	read, err := readStage.Run(ctx, r, reads)
	if err != nil {
		return nil, err
	}
	if err := j.checkRead(read.Notes); err != nil {
		return nil, err
	}
	j.site = j.findSite(read.Notes)
	joined, err := joinStage.RunPartitioned(ctx, r, task.Hashes, none, captures.From(read.Records(captures)))
	if err != nil {
		return nil, err
	}
	if err := j.checkJoined(joined); err != nil {
		return nil, err
	}
	screened, err := screenStage.RunPartitioned(ctx, r, task.Hashes, none, changes.From(joined.Records(changes)))
	if err != nil {
		return nil, err
	}
	counted, err := countStage.RunPartitioned(ctx, r, task.Hashes, none, terms.From(joined.Pairs(terms)))
	if err != nil {
		return nil, err
	}
	args := weighArgs{NewIsList: joined.Sum(func(n joinNote) int64 { return n.Fetched }) == 0}
	for crawl := range args.Pages {
		args.Pages[crawl] = joined.Sum(func(n joinNote) int64 { return n.Counted[crawl] })
	}
	weighed, err := weighStage.RunPartitioned(ctx, r, task.Hashes, args,
		captures.From(read.Records(captures)), errorPages.From(screened.Pairs(errorPages)),
		oldCounts.From(counted.Pairs(oldCounts)), newCounts.From(counted.Pairs(newCounts)))
	if err != nil {
		return nil, err
	}
	j.summary.ErrorPages = weighed.Sum(func(n weighNote) int64 { return n.ErrorPages })
	j.summary.Replaced = weighed.Sum(func(n weighNote) int64 { return n.Replaced })
	targetCount := weighed.Sum(func(n weighNote) int64 { return n.Targets })
	targetBytes := weighed.Sum(func(n weighNote) int64 { return n.TargetBytes }) / max(targetCount, 1)
	matching := matchArgs{TargetBytes: int(targetBytes), Defaults: findDefaultLanguages(joined.Notes)}
	matched, err := matchStage.RunPartitioned(ctx, r, task.Hashes, matching, lost.From(weighed.Records(lost)),
		postings.From(counted.Pairs(postings)).Whole(), targets.From(weighed.Records(targets)).Whole())
	if err != nil {
		return nil, err
	}
	rules, err := learn(ctx, r, matched.Pairs(examples))
	if err != nil {
		return nil, err
	}
	ranked, err := rankStage.RunPartitioned(ctx, r, task.Hashes, rules, shortlists.From(matched.Records(shortlists)))
	if err != nil {
		return nil, err
	}
	contested, err := contestStage.RunPartitioned(ctx, r, task.Hashes, none, claims.From(ranked.Records(claims)))
	if err != nil {
		return nil, err
	}
	return j.write(ctx, slices.Concat(contested.Records(answers), weighed.Records(answers)), weighed.Records(live), weighed.Records(stayed))
}

// checkJoined counts the pages of both crawls, and refuses or warns if they cannot be compared.
func (j *job) checkJoined(joined task.Result[joinNote]) error {
	s := &j.summary
	s.OldPages = joined.Sum(func(n joinNote) int64 { return n.Pages[before] })
	s.NewPages = joined.Sum(func(n joinNote) int64 { return n.Pages[after] })
	j.livePages = joined.Sum(func(n joinNote) int64 { return n.Live })
	newURLs := joined.Sum(func(n joinNote) int64 { return n.Counted[after] })
	shared := joined.Sum(func(n joinNote) int64 { return n.Shared })
	if s.OldPages == 0 || newURLs == 0 && shared == 0 {
		return corpus.BadInputf("the old crawl has %d pages and the new one %d, so there is nothing to compare", s.OldPages,
			s.NewPages)
	}
	if shared == 0 {
		j.warn("the crawls have no URL in common; if the host or a prefix has changed, say so with --map-url")
	}
	if noIndex := joined.Sum(func(n joinNote) int64 { return n.NoIndex }); 2*noIndex > s.NewPages {
		j.warn("%d of the %d new pages are noindex, so moves to them are left for review; crawl a staging site without that rule", noIndex,
			s.NewPages)
	}
	if len(j.Traffic) > 0 && joined.Sum(func(n joinNote) int64 { return n.Visited }) == 0 {
		j.warn("--traffic has no visits for any URL of the old crawl; check that both name the same host")
	}
	return nil
}

// warn gives a warning once, though the stages may run again.
func (j *job) warn(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(j.summary.Warnings, message) {
		j.summary.Warnings = append(j.summary.Warnings, message)
		if j.Warn != nil {
			j.Warn(message)
		}
	}
}

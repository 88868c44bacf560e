package moves

// Join and count find how many pages of each crawl have each term. A table of all terms would not
// fit in memory, so terms are shuffled together, and their counts shuffled back to the pages.

import (
	"bytes"
	"cmp"
	"math"

	"github.com/batchdedup/batchdedup/internal/base/paged"
	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

// maxPostings is how many targets a term may have and still be looked up. It is what keeps the
// search linear: no lost page meets more than so many targets for each of its probes.
const maxPostings = 50

// A history is all that the inputs say of one URL. A capture is nil if its input lacks the URL.
type history struct {
	was, now *capture
	listed   *capture // in --redirects
	visits   int64
	// respelled is a spelling that answered in the old crawl, and that the new one has only with or without a last slash.
	respelled string
}

// eachURL calls each with the best capture of a URL in every input.
func eachURL(t *task.Task, each func(history)) error {
	in := t.ReadRecords(captures, t.Reserve(12))
	for range in.Keys() {
		if t.Context().Err() != nil {
			break
		}
		var best [sides]*capture
		var visits int64
		var spellings [2]slashSpellings // of each crawl
		for value := range in.Values() {
			t.Advance(int64(len(value)))
			c := new(capture)
			decode(t.Fail, value, c)
			visits += c.Visits
			if c.Side <= after && c.answers() {
				spellings[c.Side].add(c)
			}
			if c.Side < sides && c.outranks(best[c.Side]) {
				c.Text = bytes.Clone(c.Text)
				best[c.Side] = c
			}
		}
		each(history{
			was: best[before], now: best[after], listed: best[redirectList], visits: visits,
			respelled: spellings[before].lackedBy(spellings[after]),
		})
	}
	return t.Context().Err()
}

// slashSpellings are the first spellings of a URL with and without a last slash, which most servers tell apart.
type slashSpellings struct{ with, without string }

func (s *slashSpellings) add(c *capture) {
	if weburl.EndsInSlash(c.URL) || c.Normal.Path == "" {
		s.with = min(cmp.Or(s.with, c.URL), c.URL)
	} else {
		s.without = min(cmp.Or(s.without, c.URL), c.URL)
	}
}

func (s slashSpellings) lackedBy(other slashSpellings) string {
	switch {
	case other.with == "":
		return s.with
	case other.without == "":
		return s.without
	}
	return ""
}

// A joinNote counts the URLs of each crawl.
type joinNote struct {
	Pages   [2]int64 // that are readable
	Counted [2]int64 // whose terms are counted
	Shared  int64    // that both crawls have
	Visited int64    // of the old crawl, that have visits
	NoIndex int64    // of the new crawl
	Fetched int64    // of the new crawl
	Live    int64    // of the new crawl, that are readable and not retired

	Languages languageCounts
}

func joinTask(_ *task.Runner, t *task.Task, _ task.None) (note joinNote, _ error) {
	termsOut := t.SortPairs(terms, t.Reserve(50))
	changesOut := t.SortRecords(changes, t.Reserve(6))
	tokenizer := newTokenizer()
	var seen termTable[struct{}]
	var codec codec
	err := eachURL(t, func(h history) {
		for _, c := range [...]*capture{h.was, h.now} {
			if c.readable() {
				note.Pages[c.Side]++
			}
			note.Languages.add(c)
			if !c.mayExist() {
				continue
			}
			note.Counted[c.Side]++
			all := tokenizer.tokenize(c)
			seen.reset(all.size())
			for _, ofKind := range all.of {
				for _, term := range ofKind {
					if _, isNew := seen.add(term); isNew {
						termsOut.Add(term, c.Number+uint64(c.Side))
					}
				}
			}
		}
		if h.now != nil && h.now.Fetched {
			note.Fetched++
		}
		if h.now.readable() && !h.now.Retired {
			note.Live++
		}
		if h.was != nil && h.now != nil {
			note.Shared++
		}
		if h.was != nil && h.visits > 0 {
			note.Visited++
		}
		if h.now.readable() && h.now.NoIndex {
			note.NoIndex++
		}
		if h.now.readable() && len(h.now.Text) > 0 {
			changesOut.Add(digest(h.now), codec.encode(changeOf(h.was, h.now)))
		}
	})
	return note, err
}

// A count tells a page how common one of its terms is. It has the term's first 32 bits, and two numbers
// as the first 16 bits of a float32.
type count uint64

func newCount(term uint64, own, other int) count {
	short := func(n int) uint64 { return uint64(math.Float32bits(float32(n)) >> 16) }
	return count(term>>32<<32 | short(own)<<16 | short(other))
}

// own is how many pages of the page's own crawl have the term. A term without a count is on that page only.
func (c count) own() float32 { return max(math.Float32frombits(uint32(c)>>16<<16), 1) }

// other is how many pages of the other crawl have the term.
func (c count) other() float32 { return math.Float32frombits(uint32(c) << 16) }

func countTask(_ *task.Runner, t *task.Task, _ task.None) (_ task.None, err error) {
	defer paged.Catch(&err)
	in := t.ReadPairs(terms, t.Reserve(25))
	counts := [2]*shuffle.PairSorter{t.SortPairs(oldCounts, t.Reserve(25)), t.SortPairs(newCounts, t.Reserve(25))}
	index := t.SortPairs(postings, t.Reserve(12))
	pages := paged.New[uint64](t.Shuffler().TempFile, t.Reserve(6), 64<<10)
	defer pages.Release()
	for term := range in.Keys() {
		var having [2]int
		pages.Reset()
		for value := range in.Values() {
			pages.Append(value)
			having[value&1]++
		}
		for i := range pages.Len() {
			value := *pages.At(i)
			number := value &^ 1
			crawl := side(value & 1)
			if having[crawl] > 1 || crawl == before && having[after] > 0 {
				counts[crawl].Add(number, uint64(newCount(term, having[crawl], having[1-crawl])))
			}
			if crawl == after && having[before] > 0 && having[after] <= maxPostings {
				index.Add(term, number)
			}
		}
	}
	return task.None{}, nil
}

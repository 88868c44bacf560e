package moves

// Weigh decides for each URL whether it is lost, live or a target, and writes the profiles.

import (
	"bytes"
	"fmt"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

// An absence is what has become of a lost page's URL.
type absence uint8

const (
	notFound absence = iota
	nowErrorPage
	nowRedirects
	nowFails // it answers with an error that may pass, or not at all
	nowOtherContent
	neverAnswered // in the old crawl
	oldRedirect   // it was no page, but a redirect
	unseen        // the new crawl lacks it, but nobody has seen it answer 404
	unlisted      // it is of a kind that the new input would not list, so it may well be live
	temporary     // it redirects, or did, with a status such as 302
)

// A finding is what the inputs say of a lost page's URL, apart from its content.
type finding struct {
	Absence  absence
	Status   int
	Redirect link
	Refresh  link // where the old page sent its visitors although it answered 200
	Visits   int64
}

func (f *finding) fields(c *codec) {
	codeNumber(c, &f.Absence)
	codeNumber(c, &f.Status)
	f.Redirect.fields(c)
	f.Refresh.fields(c)
	codeNumber(c, &f.Visits)
}

// describe returns the start of the column reason.
func (f *finding) describe() string {
	switch {
	case f.Absence == nowErrorPage:
		return "now an error or login page"
	case f.Absence == nowRedirects:
		return "redirects already"
	case f.Absence == temporary:
		return fmt.Sprintf("a temporary redirect (%d)", f.Status)
	case f.Absence == nowFails && f.Status == noAnswer:
		return "now gives no answer"
	case f.Absence == nowFails:
		return fmt.Sprintf("now answers %d", f.Status)
	case f.Absence == nowOtherContent:
		return "now holds different content"
	case f.Absence == neverAnswered:
		return "gave no answer in the old crawl"
	}
	return ""
}

func (w *weigher) findingOf(h history) finding {
	f := finding{Refresh: h.was.Redirect, Visits: h.visits}
	switch {
	case h.now.answers() && !h.now.Retired:
		f.Absence = nowErrorPage
	case h.now.redirectsForNow():
		f.Absence = temporary
		f.Status = h.now.Status
	case h.now.redirects():
		f.Absence = nowRedirects
		f.Redirect = h.now.Redirect
	case h.listed.redirectsForNow():
		f.Absence = temporary
		f.Status = h.listed.Status
	case h.listed != nil:
		f.Absence = nowRedirects
		f.Redirect = h.listed.Redirect
	case h.now != nil && !h.now.Retired && !isMissing(h.now.Status):
		f.Absence = nowFails
		f.Status = h.now.Status
	case !h.was.answers():
		f.Absence = neverAnswered
	case h.was.Missing, h.now != nil && !h.now.Retired:
	case w.NewIsList && h.was.Fetched, h.was.NotText && wellKnown.MatchString(h.was.Normal.Path):
		f.Absence = unlisted
	default:
		f.Absence = unseen
	}
	return f
}

type weighNote struct {
	ErrorPages, Replaced int64
	Targets, TargetBytes int64 // of their URLs, titles and excerpts
}

type weighArgs struct {
	Pages     [2]int64 // of each crawl
	NewIsList bool     // the new input only names URLs, as a sitemap does
}

type weigher struct {
	profiler
	weighArgs
	codec                                codec
	lost, targets, live, stayed, carried *shuffle.RecordWriter
	note                                 weighNote
}

func weighTask(_ *task.Runner, t *task.Task, args weighArgs) (weighNote, error) {
	w := weigher{
		profiler: profiler{tokenizer: newTokenizer(), pages: args.Pages, rarities: [2]map[float32]float32{{}, {}}},
		lost:     t.WriteRecords(lost), targets: t.WriteRecords(targets), live: t.WriteRecords(live), carried: t.WriteRecords(answers),
		stayed: t.WriteRecords(stayed), weighArgs: args,
	}
	w.countsIn = [2]*shuffle.PairCursor{t.ReadPairs(oldCounts, t.Reserve(12)), t.ReadPairs(newCounts, t.Reserve(12))}
	screened := t.ReadPairs(errorPages, t.Reserve(6))
	err := eachURL(t, func(h history) {
		isErrorPage := h.now.readable() && (h.now.ErrorPage || screened.Seek(h.now.Number))
		// A login page that was one before has not taken another page's place.
		hasLostPage := isErrorPage && h.was.readable() && !h.was.ErrorPage
		var target *profile
		if isErrorPage {
			w.note.ErrorPages++
			h.now.ErrorPage = true
		}
		if h.now.answers() && !hasLostPage {
			target = w.addTarget(h)
		}
		switch {
		case h.now.answers() && !h.now.Retired && !hasLostPage:
			w.live.Add(h.now.Number, []byte(h.now.URL))
			if !w.checkContent(h, target) && h.was.answers() {
				w.addStayed(h)
			}
		case h.was.mayExist():
			p := w.profile(h.was)
			p.Finding = w.findingOf(h)
			w.lost.Add(p.Number, w.codec.encode(p))
		case h.now.redirectsForNow(): // the new site has an answer of its own, which no rule may make permanent
			w.live.Add(h.now.Number, []byte(h.now.URL))
			if h.was != nil {
				w.stayed.Add(h.now.Number, w.codec.encode(&stay{h.was.URL, h.now.URL}))
			}
		default:
			w.carryRedirect(h)
		}
	})
	return w.note, err
}

func (w *weigher) addTarget(h history) *profile {
	if h.was.answers() {
		h.now.FirstSeen = min(h.now.FirstSeen, h.was.FirstSeen)
	}
	p := w.profile(h.now)
	w.targets.Add(p.Number, w.codec.encode(p))
	w.note.Targets++
	w.note.TargetBytes += int64(len(p.URL) + len(p.Title) + len(p.Excerpt))
	return p
}

// checkContent counts a live URL's old page as lost if the new one has next to nothing of it.
func (w *weigher) checkContent(h history, now *profile) (isLost bool) {
	if now.ErrorPage || !h.was.readable() || !h.now.readable() || now.Home {
		return false
	}
	if h.was.Title == h.now.Title && h.was.Summary == h.now.Summary && bytes.Equal(h.was.Text, h.now.Text) {
		return false
	}
	was := w.profile(h.was)
	if !differs(was, now) {
		return false
	}
	w.note.Replaced++
	was.Finding = finding{Absence: nowOtherContent, Visits: h.visits}
	w.lost.Add(was.Number, w.codec.encode(was))
	return true
}

// addStayed lists a page that both crawls have. It has moved all the same if a server would tell its two paths apart.
func (w *weigher) addStayed(h history) {
	a := answer{Page: h.was.page, Finding: finding{Visits: h.visits}, Verdict: Moved}
	crawled, _ := weburl.Parse(h.was.URL) // it was parsed when it was read
	switch {
	case h.was.Indexed: // the index has one spelling for both crawls
	case crawled.Path != h.now.Normal.Path:
		a.Reason = "as --map-url says"
	case h.respelled != "":
		a.Page.URL = h.respelled
		a.Reason = "only the last slash has changed"
	}
	if a.Reason == "" {
		w.stayed.Add(h.now.Number, w.codec.encode(&stay{h.was.URL, h.now.URL}))
		return
	}
	a.Guesses = []guess{{page: h.now.page, Basis: onText, Evidence: 1}}
	w.carried.Add(h.now.Number, w.codec.encode(&a))
}

// A stay is the two spellings of a URL whose path both crawls have.
type stay struct{ Old, New string }

func (s *stay) fields(c *codec) {
	c.text(&s.Old)
	c.text(&s.New)
}

// carryRedirect lists a URL that was no page, such as a redirect. Where it leads now is known once all pages are judged.
func (w *weigher) carryRedirect(h history) {
	for _, c := range [...]*capture{h.listed, h.was} {
		if c == nil || c.Redirect.URL == "" {
			continue
		}
		a := answer{Page: c.page, Finding: finding{Absence: oldRedirect, Redirect: c.Redirect, Visits: h.visits}}
		if h.now.redirects() && h.now.Redirect.URL != "" {
			a.Finding.Redirect = h.now.Redirect
		} else if c.redirectsForNow() {
			a.Finding = finding{Absence: temporary, Status: c.Status, Visits: h.visits}
			a.leadTo(c.Redirect.URL, Review, a.Finding.describe())
		}
		w.carried.Add(c.Number, w.codec.encode(&a))
		return
	}
	// The old crawl saw a redirect to an unknown place, a locked page or a passing fault, and the new site has nothing there.
	if h.was != nil && !isMissing(h.was.Status) && (h.now == nil || isMissing(h.now.Status)) {
		a := answer{Page: h.was.page, Finding: finding{Absence: neverAnswered, Visits: h.visits}, Verdict: Review}
		a.Reason = fmt.Sprintf("answered %d in the old crawl", h.was.Status)
		w.carried.Add(h.was.Number, w.codec.encode(&a))
	}
}

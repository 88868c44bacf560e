package moves

import (
	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/shuffle"
)

// maxHops is how many redirects browsers follow.
const maxHops = 20

// A follower leads answers to the end of their chains, by looking up other URLs.
type follower struct {
	answers, live *shuffle.Finder
	fail          func(error)
}

func (f *follower) answerFor(number uint64) *answer {
	value := f.answers.First(number, nil)
	if value == nil {
		return nil
	}
	return decodeAnswer(f.fail, value)
}

// followMoves replaces a target that has vanished in its turn by the answer for that one. Each step leads
// to a page that was seen later, so there is no loop.
func (f *follower) followMoves(a *answer) {
	for len(a.Guesses) > 0 && a.Guesses[0].Retired && a.Verdict != Gone {
		next := f.answerFor(a.Guesses[0].Number)
		if next == nil {
			return
		}
		if next.Verdict == Gone { // the best guess stays: it is where the content was last seen
			a.Verdict = Gone
			a.Reason = "moved, then removed"
			return
		}
		if a.Verdict == Moved {
			a.Verdict = next.Verdict
			a.Reason = "moved again; " + next.Reason
		}
		a.Via = append(a.Via, next.Page.URL)
		a.Guesses = next.Guesses
	}
}

// followRedirect gives a URL that was a redirect the verdict of the page that it led to.
func (f *follower) followRedirect(a *answer) {
	to := a.Finding.Redirect
	for range maxHops {
		if address := f.live.First(to.Number, nil); address != nil {
			a.leadTo(string(address), Moved, "old redirect")
			return
		}
		next := f.answerFor(to.Number)
		if next == nil && isSameHost(a.Page.URL, to.URL) {
			a.leadTo(to.URL, Review, "old redirect, to a URL that is live in neither crawl")
			return
		}
		if next == nil {
			a.leadTo(to.URL, Moved, "old redirect, to another site")
			return
		}
		a.Via = append(a.Via, next.Page.URL)
		if next.Finding.Absence != oldRedirect {
			f.followMoves(next)
			a.Verdict = next.Verdict
			a.Reason = "old redirect; " + next.Reason
			a.Guesses = next.Guesses
			return
		}
		to = next.Finding.Redirect
	}
	a.Verdict = Review
	a.Reason = "old redirect, in a loop"
	a.Via = nil
}

func (a *answer) leadTo(address, verdict, reason string) {
	a.Verdict = verdict
	a.Reason = reason
	a.Guesses = []guess{{page: page{URL: address}, Evidence: 1}}
}

func isSameHost(a, b string) bool {
	first, _ := weburl.Parse(a) // both were parsed when they were read
	second, _ := weburl.Parse(b)
	return first.Host == second.Host
}

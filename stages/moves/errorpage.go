package moves

// An error page answers 200 in place of a page: a soft 404, or a login form. Some say so in their title.
// The others, in any language, show by being served at several URLs that used to differ.
// Screen finds those, and holds a few digests at a time.

import (
	"bytes"
	"net/url"
	"regexp"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
)

const (
	// minReplaced is how many different pages one must have replaced to be an error page.
	minReplaced = 3
	// maxNotice is the most bytes of text that such a title is believed for. More is an article.
	maxNotice = 2000
)

// errorTitle matches a notice that is a whole part of a title, as in "Not found | The Shop".
var errorTitle = regexp.MustCompile(`(?i)(^|[|:!·–—]|\s-)\s*` +
	`((error )?404( error)?|(404 )?(page |file )?not found|(please )?(log|sign)[ -]?in|` +
	`access denied|unauthori[sz]ed|(403 )?forbidden)` +
	`[.!]?\s*($|[|:·–—]|-\s)`)

func saysErrorPage(title string, text []byte, m *markup) bool {
	return title != "" && (m.asksPassword || len(text) <= maxNotice) && errorTitle.MatchString(title)
}

var missingWords = regexp.MustCompile(`(?i)404|not found`)

// saysNotFound reports whether a title is that of a soft 404, rather than of a login page.
func saysNotFound(title string) bool { return missingWords.MatchString(errorTitle.FindString(title)) }

var loginWords = regexp.MustCompile(`(?i)(log|sign)[ -]?in`)

func saysLogIn(title string) bool { return loginWords.MatchString(errorTitle.FindString(title)) }

// digest sums up a page without what an error page varies: numbers, and the URL that was asked for.
func digest(c *capture) uint64 {
	text := append([]byte(c.Title+"\n"), c.Text...)
	plain, _ := url.PathUnescape(c.Normal.Path)
	for _, echo := range []string{c.URL, c.Normal.Path, plain} {
		if len(echo) > 1 && bytes.Contains(text, []byte(echo)) {
			text = bytes.ReplaceAll(text, []byte(echo), nil)
		}
	}
	kept := text[:0]
	for _, b := range text {
		if b < '/' || b > '9' { // the slash comes just before the digits
			kept = append(kept, b)
		}
	}
	return xxh3.Hash(kept)
}

// A change is how a URL of the new crawl compares with the same URL in the old.
type change struct {
	Number    uint64
	OldDigest uint64 // 0 if there was no page
	Retitled  bool
	Home      bool
}

func (ch *change) fields(c *codec) {
	codeNumber(c, &ch.Number)
	codeNumber(c, &ch.OldDigest)
	c.flag(&ch.Retitled)
	c.flag(&ch.Home)
}

func changeOf(was, now *capture) *change {
	ch := &change{Number: now.Number, Home: now.Home}
	if was.readable() {
		ch.OldDigest = digest(was)
		ch.Retitled = was.Title != now.Title
	}
	return ch
}

func screenTask(_ *task.Runner, t *task.Task, _ task.None) (task.None, error) {
	firstPass := t.ReadRecords(changes, t.Reserve(25))
	secondPass := t.ReadRecords(changes, t.Reserve(25))
	out := t.SortPairs(errorPages, t.Reserve(25))
	var ch change
	for content := range firstPass.Keys() {
		replaced := map[uint64]bool{}
		anyRetitled := false
		for value := range firstPass.Values() {
			decode(t.Fail, value, &ch)
			anyRetitled = anyRetitled || ch.Retitled
			if ch.OldDigest != 0 && ch.OldDigest != content && len(replaced) < minReplaced {
				replaced[ch.OldDigest] = true
			}
		}
		if len(replaced) < minReplaced || !secondPass.Seek(content) {
			continue
		}
		for value := range secondPass.Values() {
			decode(t.Fail, value, &ch)
			// The page that the others now show, such as the home page, is still itself.
			isOriginal := ch.Home || ch.OldDigest == content || ch.OldDigest != 0 && anyRetitled && !ch.Retitled
			if !isOriginal {
				out.Add(ch.Number, 0)
			}
		}
	}
	return task.None{}, nil
}

package moves

import (
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
)

// The verdicts.
const (
	Moved  = "moved"
	Review = "review"
	Gone   = "gone"
	Leave  = "leave" // only a person says so: the URL needs no rule
)

const nothingLikeIt = "nothing like it"

// A threshold has the least evidence of a best guess that is worth a look, and the least score of one that is a successor.
type threshold struct{ plausible, likely float32 }

// certainty is the score of perfect evidence.
var certainty = [...]float32{onText: 0.99, onTitle: 0.95, onURL: 0.9, onShortID: 0.9}

// thresholds are higher where there is less to go by.
var thresholds = [...]threshold{
	onText:    {0.2, 0.35},
	onTitle:   {0.25, 0.55},
	onURL:     {0.25, 0.65},
	onShortID: {0.25, 0.65},
}

const (
	// One guess clearly beats another if it has at most this part of its doubt (Lowe's ratio test).
	clearlyWithText, clearlyWithout = 0.85, 0.7
	// Neighbours that all went to a target's folder or its section, and a rule that many moves follow, each remove
	// up to this part of the doubt.
	folderPull, sectionPull, rulePull = 0.15, 0.3, 0.25
	// alreadyThere is the mismatch of a target that the old crawl has too, unless it has taken the lost page's text.
	alreadyThere = 0.2
	// Shares of a text, a name or a folder.
	most, nearlyAll = 0.5, 0.9
	sameName        = 0.98
)

// An answer is what is known of a lost page.
type answer struct {
	Page    page
	Finding finding
	NotText bool
	Guesses []guess // the best first
	Verdict string
	Reason  string
	Via     []string // the URLs that it had in between
}

func (a *answer) fields(c *codec) {
	a.Page.fields(c)
	a.Finding.fields(c)
	c.flag(&a.NotText)
	codeList(c, &a.Guesses, func(g *guess) { g.fields(c) })
	c.text(&a.Verdict)
	c.text(&a.Reason)
	codeList(c, &a.Via, c.text)
}

func decodeAnswer(fail func(error), value []byte) *answer {
	a := new(answer)
	decode(fail, value, a)
	return a
}

// doubt is never zero, so that two perfect guesses are a close call, which neighbours and rules can settle.
// Those strengthen evidence, but cannot make it.
func (g *guess) doubt() float32 {
	evidence := g.Evidence * (1 - g.Mismatch)
	credence := min(evidence/thresholds[g.Basis].likely, 1)
	doubt := 1 - float32(certainty[g.Basis]*evidence)
	for _, pull := range [...]float32{folderPull * g.Neighbours, sectionPull * g.SameSection, rulePull * g.Precedent} {
		doubt *= 1 - float32(pull*credence)
	}
	return doubt
}

func (g *guess) score() float32 { return 1 - g.doubt() }

// isClearlyWorse reports whether another guess, with that much doubt, clearly beats this one.
func (g *guess) isClearlyWorse(doubt float32) bool {
	if g.Basis == onText {
		return doubt <= clearlyWithText*g.doubt()
	}
	return doubt <= clearlyWithout*g.doubt()
}

// merged reports whether the target holds the lost page's text among more of its own.
func (g *guess) merged() bool { return g.Taken >= most && g.Made < g.Taken*2/3 }

// holds reports whether the target has the lost page's text, rather than being a sibling with a similar one.
func (g *guess) holds() bool { return g.Taken >= nearlyAll || g.merged() || g.SameStem }

// mayAbsorb reports whether the target may succeed the lost page although it is, or succeeds, another old page.
// Products of one family have each other's text, but not each other's titles.
func (g *guess) mayAbsorb() bool {
	return g.SameStem || g.holds() && (g.Kinship == namesake || g.Kinship != relative && g.merged())
}

// hasNamesake reports whether another target has the lost page's name too, and no text or folder tells which is meant.
func (g *guess) hasNamesake(other guess) bool {
	return g.Basis != onText && !g.SameStem && other.Name >= sameName && other.Mismatch <= g.Mismatch &&
		other.Kinship != sibling && (other.Path > g.Path || other.KeepsSection && !g.KeepsSection)
}

// mayShare reports whether the target may succeed the lost page as well as one that is more like it.
func (g *guess) mayShare() bool {
	return g.mayAbsorb() || g.Name >= nearlyAll && g.Kinship != relative && g.score() >= thresholds[g.Basis].likely
}

// followsPattern reports whether the target is where the moves of other pages lead one to expect it.
func (g *guess) followsPattern() bool {
	if g.KeepsCore && g.Precedent >= precedent(fewestForPattern) && g.SameSection >= most {
		return true
	}
	return g.Name >= nearlyAll && (g.Neighbours >= most || g.Precedent >= most)
}

// isOwnText reports whether the target has text of the lost page's that no other page has.
func (g *guess) isOwnText() bool { return g.Basis == onText && !g.SharesText }

// keepsText reports whether one of the two pages has most of the other's text.
func (g *guess) keepsText() bool { return max(g.Taken, g.Made) >= most }

// keepsOwnText reports whether the target has most of the lost page's text, and no other page has that.
func (g *guess) keepsOwnText() bool { return g.isOwnText() && g.Taken >= most }

// judge ranks the guesses, keeps the best two, and says what they amount to.
func (a *answer) judge() (verdict, reason string) {
	rankGuesses(a.Guesses)
	if len(a.Guesses) == 0 {
		return Gone, nothingLikeIt
	}
	// Pages of an index that were never there together may be one page, and are no rivals.
	best := a.Guesses[0]
	a.Guesses = slices.DeleteFunc(a.Guesses, func(g guess) bool {
		return g.Retired && g.LastSeen < best.FirstSeen || best.Retired && best.LastSeen < g.FirstSeen
	})
	if !best.NoIndex {
		a.Guesses = slices.DeleteFunc(a.Guesses, func(g guess) bool { return g.NoIndex })
	}
	hasNamesake := slices.ContainsFunc(a.Guesses[1:], best.hasNamesake)
	a.Guesses = a.Guesses[:min(len(a.Guesses), 2)]
	second := guess{Basis: best.Basis}
	if len(a.Guesses) > 1 {
		second = a.Guesses[1]
	}
	// In a family of pages all score alike, and the one with the lost page's very name is meant.
	isInFamily := second.Kinship == sibling || second.Kinship == relative && best.Kinship == namesake
	standsOut := best.Kinship == namesake && isInFamily || best.KeepsCore && best.followsPattern() && !second.KeepsCore
	near := !standsOut && !second.isClearlyWorse(best.doubt())
	least := thresholds[best.Basis]
	switch {
	case best.Evidence < least.plausible && !best.followsPattern():
		return Gone, nothingLikeIt
	case near && min(best.Made, second.Made) >= most && best.Taken+second.Taken <= 1:
		return Review, "split into several pages"
	case best.Mismatch >= otherLanguage:
		return Review, "in another language"
	case best.NoIndex:
		return Review, "the best guess is noindex"
	case best.ErrorPage && !a.isSameLoginPage(best):
		return Review, "the best guess is an error or login page"
	case best.Kinship == sibling, best.Kinship == relative && isInFamily && !best.isOwnText():
		return Review, "a sibling with another number or word in its name"
	case (best.score() < least.likely || best.KeepsCore) && !best.followsPattern():
		return Review, "weak resemblance"
	case near:
		return Review, "close call"
	case hasNamesake:
		return Review, "two pages have its name"
	case best.FirstSeen <= a.Page.LastSeen && !best.mayAbsorb():
		return Review, "resembles a page that was there before"
	case best.Basis == onShortID:
		return Review, "only a number is the same"
	case best.OtherFolder && best.Precedent < precedent(fewestForPattern):
		return Review, inOtherFolder
	}
	return Moved, best.describe()
}

// isSameLoginPage reports whether a guess that is an error page is the site's login page under a new URL.
// A page that only showed the form has another name, and of several login pages none is sure.
func (a *answer) isSameLoginPage(g guess) bool {
	return a.Page.ErrorPage && g.Name >= nearlyAll && !g.SharesLabel && saysLogIn(g.Title)
}

// describe says why a guess is believed.
func (g *guess) describe() string {
	switch {
	case min(g.Taken, g.Made) >= nearlyAll:
		return "same text"
	case g.merged():
		return "merged into a larger page"
	case g.Taken >= most:
		return "edited"
	case g.Made >= most:
		return "part of it is here"
	case g.SameStem:
		return "same URL, but for www. or its ending"
	case g.KeepsCore:
		return "its URL has changed as many others have"
	case g.followsPattern():
		return "same name, where its neighbours went"
	case g.Basis == onText:
		return "rewritten"
	case g.Basis == onTitle && g.Titles >= nearlyAll:
		return "same title"
	case g.Basis == onTitle:
		return "similar title, heading or description"
	}
	return "similar URL"
}

// exampleGuess returns the target from which the site's rewriting rules are learned, or nil. That is a sure move, or
// one that keeps its core or changes its folder. Those are not believed alone, but many of one kind bear each other out.
func (a answer) exampleGuess() *guess {
	a.Guesses = slices.Clone(a.Guesses)
	verdict, reason := a.judge()
	if len(a.Guesses) == 0 {
		return nil
	}
	best := &a.Guesses[0]
	if verdict == Moved || best.KeepsCore || reason == inOtherFolder && best.mayShowRenaming() {
		return best
	}
	return nil
}

// decide sets the verdict, as far as what the URL now answers allows.
func (a *answer) decide() {
	a.Verdict, a.Reason = a.judge()
	a.holdBackUncompared()
	switch redirect := a.Finding.Redirect; {
	case a.Finding.Absence == unlisted && (a.Verdict == Gone || a.Verdict == Moved && a.mayStillAnswer()):
		a.Verdict = Review
		a.Reason = "it may be live, as the new input would not list it; " + a.Reason
	case a.Finding.Absence == temporary, a.Finding.Absence == nowFails, a.Finding.Absence == nowOtherContent, a.Finding.Absence == neverAnswered:
		a.Verdict = Review
	case a.Finding.Absence != nowRedirects:
	case redirect.URL != "" && len(a.Guesses) > 0 && a.Guesses[0].Number == redirect.Number && a.Verdict != Gone:
		a.Verdict = Moved
		a.Reason = a.Guesses[0].describe()
	case redirect.URL != "":
		a.Reason = "it leads to " + redirect.URL + ", which is not the best guess"
		if a.Verdict == Gone {
			a.Reason = "nothing else is like it"
			a.Guesses = []guess{{page: page{URL: redirect.URL, Number: redirect.Number}}}
		}
		a.Verdict = Review
	case a.Verdict == Gone:
		a.Verdict = Review
	}
	if start := a.Finding.describe(); start != "" {
		a.Reason = start + "; " + a.Reason
	}
}

// holdBackUncompared leaves for review a page without a sure successor, if its content cannot show that it is gone.
func (a *answer) holdBackUncompared() {
	switch refresh := a.Finding.Refresh; {
	case a.Verdict == Moved:
		return
	case refresh.URL != "":
		a.Reason = "it answered 200, but sent its visitors on"
		a.Guesses = []guess{{page: page{URL: refresh.URL, Number: refresh.Number}}}
	case a.NotText:
		a.Reason = "not text, so only its URL was compared"
	case a.Page.Home:
		a.Reason = "a home page; " + a.Reason
	case saysLogIn(a.Page.Title):
		a.Reason = "a login page; " + a.Reason
	default:
		return
	}
	a.Verdict = Review
}

// mayStillAnswer reports whether a URL that a list lacks is a file, or only another view of its best guess, such as its second page.
func (a *answer) mayStillAnswer() bool {
	old, _ := weburl.Parse(a.Page.URL)
	target, _ := weburl.Parse(a.Guesses[0].URL)
	return a.NotText || old.Path == target.Path || target.Path != "" && strings.HasPrefix(old.Path, target.Path+"/") && !a.Guesses[0].SameStem
}

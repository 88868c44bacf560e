package moves

// Some pages are named only by their folders: /stores/leeds/opening-hours has the title and the name of
// /stores/bristol/opening-hours. One such pair cannot show whether the folder was renamed or is another one.
// So the guess is doubted until enough other pages have moved in the same way.

import (
	"slices"
	"strings"
)

const inOtherFolder = "it has the same name in another folder"

// subfoldersOf returns the folders below the section, which is the first folder that is no locale.
func subfoldersOf(folders, locale string) string {
	section, below, _ := strings.Cut(strings.TrimPrefix(folders, "/"), "/")
	if strings.EqualFold(strings.ReplaceAll(section, "_", "-"), locale) {
		_, below, _ = strings.Cut(below, "/")
	}
	return below
}

// sharesLabel reports whether another page of its crawl has the page's name or title.
func (l *label) sharesLabel() bool { return l.SharesName || l.Title != "" && l.SharesTitle }

// hasPlainName reports whether a page's name, such as "manual", may need its folder to say what it is about.
func (p *profile) hasPlainName() bool {
	const mostInName, mostInTitle = 2, 5 // words
	isShort := p.NameDigits > 0 || len(strings.Fields(p.Label.Name)) <= mostInName
	return p.Label.sharesLabel() || isShort && len(strings.Fields(p.Label.Title)) <= mostInTitle
}

func isOnlyDigits(word string) bool { return strings.Trim(word, "0123456789") == "" }

// changesFolder reports whether the folders of two pages may name different things, such as two towns or two years.
func changesFolder(lost, target *profile, g *guess) bool {
	pages := [2]*profile{lost, target}
	if g.Evidence < thresholds[g.Basis].plausible {
		return false
	}
	folders := contrastOf(lost.Label.Folders, target.Label.Folders)
	if lost.hasPlainName() && folders.swapsSubject(pages) {
		return true
	}
	if g.keepsText() {
		return false
	}
	if folders.each(func(_ int, word string) bool { return isOnlyDigits(word) }) {
		return true
	}
	// With an unrelated text, only a plain name and title are alike. Then any folder counts, unless it is below the page's own.
	leavesFolder := len(folders.own[0]) > 0 || folders.shared == 0 && !folders.isNone()
	if leavesFolder && g.Basis == onText && lost.hasPlainName() && cosine(lost, target, textWords) < little {
		return true
	}
	// Sections are often renamed, so otherwise only the folders below them count.
	swapsSubfolder := folders.each(func(side int, word string) bool {
		return slices.Contains(strings.Fields(pages[side].Label.Subfolders), word) && !pages[1-side].Label.has(word)
	})
	return swapsSubfolder && (g.Basis == onText || lost.hasPlainName())
}

// mayShowRenaming reports whether a guess in another folder can bear out others. The pages that every store or
// product has cannot, and nor can a page with another text.
func (g *guess) mayShowRenaming() bool {
	return !g.SharesLabel && (g.Basis != onText || g.keepsText())
}

package moves

import (
	"fmt"
	"testing"
)

func TestSiblingNamedByItsFolderIsNoSuccessor(t *testing.T) {
	family := prose("family", 80)
	for _, pages := range [][2]testPage{
		{named("/stores/leeds/", "Opening hours", "Leeds "+family), named("/shops/bristol/", "Opening hours", "Bristol "+family)},
		{named("/products/router-a/", "Manual", prose("a", 80)), named("/products/camera-x/", "Manual", prose("b", 80))},
		{named("/blog/2021/03/", "Annual report", prose("a", 80)), named("/news/2024/03/", "Annual report", prose("b", 80))},
		{named("/2021/", "Christmas opening hours", prose("a", 80)), named("/2024/", "Christmas opening hours", prose("b", 80))},
	} {
		expectMove(t, pages[0], pages[1], Review, "text", "titles")
	}
	expectMove(t, named("/leeds/", "Opening hours", "Leeds "+family), named("/bristol/", "Opening hours", "Bristol "+family), Review, "text")
	expectMove(t, testPage{URL: host + "/files/router/manual.pdf"}, testPage{URL: host + "/files/camera/manual.pdf"}, Review, "titles")
}

func TestPageMovesToAnotherFolder(t *testing.T) {
	text := prose("a", 80)
	expectMove(t, named("/stores/york/", "Parking", text), named("/shops/york/", "Parking", text), Moved, "text", "titles")
	expectMove(t, named("/en/help/", "Parking", text), named("/en/support/", "Parking", text), Moved, "text", "titles")
	expectMove(t, named("/shop/sofas/", "Oslo", text), named("/shop/couches/", "Oslo", text), Moved, "text")
	expectMove(t, named("/shop/sofas/", "Oslo corner sofa", text), named("/shop/couches/", "Oslo corner sofa", text), Moved, "titles")
}

func TestPlainNameWithAnUnrelatedTextIsNoSuccessor(t *testing.T) {
	for _, folders := range [][2]string{
		{"/docs/a/", "/blog/"}, {"/docs/", "/blog/"}, {"/docs/billing/", "/docs/"}, {"/docs/", "/"}, {"/", "/blog/"}, {"/en/docs/", "/en/blog/"},
	} {
		old := named(folders[0], "Overview", prose("a", 80))
		expectMove(t, old, named(folders[1], "Overview", prose("b", 80)), Review, "text")
		expectMove(t, old, named(folders[1], "Overview", prose("a", 25)+prose("b", 55)), Moved, "text")
	}
}

func TestRewrittenPageHasMoved(t *testing.T) {
	was, now := prose("a", 80), prose("b", 80)
	expectMove(t, named("/docs/", "Overview", was), named("/docs/start/", "Overview", now), Moved, "text")
	expectMove(t, named("/docs/", "How to prune roses", was), named("/blog/", "How to prune roses", now), Moved, "text")

	old := append(inFolder("/docs/"), named("/docs/", "Overview", was))
	renamed := append(inFolder("/manual/"), named("/manual/", "Overview", now))
	compareBy(t, "text", append(staying(20), old...), append(staying(20), renamed...), map[string]string{"/docs/overview": Moved})
}

// inFolder returns eight pages with plain names.
func inFolder(folder string) (pages []testPage) {
	for n := range 8 {
		pages = append(pages, named(folder, prose(fmt.Sprint("name", n), 1)[:6], prose(fmt.Sprint(n), 80)))
	}
	return pages
}

func TestPagesBearOutARenamedFolder(t *testing.T) {
	old, now := inFolder("/docs/cookbook/"), inFolder("/docs/guides/")
	want := map[string]string{old[0].URL[len(host):]: Moved}
	byTextAndTitles(t, append(staying(20), old...), append(staying(20), now...), want)
}

func TestPagesOfEveryStoreBearOutNothing(t *testing.T) {
	old, now := inFolder("/stores/leeds/"), inFolder("/stores/bristol/")
	want := map[string]string{old[0].URL[len(host):]: Review}
	compareBy(t, "titles", append(inFolder("/stores/york/"), old...), append(inFolder("/stores/york/"), now...), want)
}

package moves

import (
	"strings"
	"testing"
)

// named returns a page whose URL is made from its title.
func named(folder, title, text string) testPage {
	name := strings.NewReplacer(" | ", "-", " ", "-", "+", "-plus", ".", "-").Replace(strings.ToLower(title))
	return testPage{URL: host + folder + name, Title: title, Text: title + ". " + text}
}

// expectMove checks the verdict on one page, whose only likely successor is another.
func expectMove(t *testing.T, old, now testPage, verdict string, evidence ...string) {
	t.Helper()
	want := map[string]string{strings.TrimPrefix(old.URL, host): verdict}
	for _, by := range evidence {
		t.Run(old.Title+" by "+by, func(t *testing.T) {
			compareBy(t, by, append(staying(20), old), append(staying(20), now), want)
		})
	}
}

func TestAccessoryOrSequelIsNoSuccessor(t *testing.T) {
	for _, titles := range [][2]string{
		{"Apple iPhone 15", "Apple iPhone 15 Case"},
		{"Toy Story", "Toy Story 2"},
		{"Alcoholic Ginger Beer", "Non-Alcoholic Ginger Beer"},
		{"Kindle Paperwhite Cover", "Kindle Paperwhite"},
		{"Paperwhite", "Paperwhite Leather Cover"},
		{"GeForce RTX 4090", "GeForce RTX 4090 Backplate"},
		{"Learn C++", "Learn C"},
	} {
		expectMove(t, named("/p/", titles[0], prose("a", 80)), named("/shop/", titles[1], prose("b", 80)), Review, "text", "titles", "URLs")
	}
	family := prose("family", 80)
	expectMove(t, named("/p/", "Galaxy S24+", family), named("/shop/", "Galaxy S24", family), Review, "text", "titles")
	expectMove(t, named("/p/", "Ginger Beer", family+"strong"), named("/shop/", "Ginger Beer Zero", family+"mild"), Review, "text")
}

func TestRetitledPageHasMoved(t *testing.T) {
	text := prose("a", 80)
	expectMove(t, named("/p/", "Oak Table", text), named("/shop/", "Oak Dining Table", text), Moved, "text")
	expectMove(t, named("/p/", "Galaxy S24+", text), named("/shop/", "Galaxy S24 Plus", text), Moved, "text", "titles")
	retitled := named("/shop/", "Oak Table", text)
	retitled.Title = "Buy Oak Table"
	expectMove(t, named("/p/", "Oak Table", text), retitled, Moved, "text", "titles")
}

func TestOrderOfWordsCounts(t *testing.T) {
	text := prose("a", 80)
	for _, titles := range [][2]string{
		{"Flights from London to Paris", "Flights from Paris to London"},
		{"Cheap flights from London to Paris", "Flights from Paris to London"},
	} {
		expectMove(t, named("/flights/", titles[0], text), named("/routes/", titles[1], text), Review, "text", "titles")
	}
	expectMove(t, named("/p/", "HDMI cable 1.5 m", text), named("/shop/", "HDMI cable 5.1 m", text), Review, "titles")
	expectMove(t, named("/p/", "Large oak table", text), named("/shop/", "Oak table large", text), Moved, "text")
	for _, titles := range [][2]string{
		{"Shop | Oak table", "Oak table | Shop"},
		{"Shop | Furniture | Oak table", "Oak table | Furniture | Shop"},
	} {
		expectMove(t, named("/p/", titles[0], text), named("/new/", titles[1], text), Moved, "text", "titles")
	}
}

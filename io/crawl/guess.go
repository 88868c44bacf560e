package crawl

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxTitleLength is the most characters that titles and headings have on average. Descriptions are longer.
const maxTitleLength = 80

// guessPageFields finds by their values the fields that no name has given. An input with page text is left
// alone: it is no crawler's export, and its other columns may be anything.
func (s *sample) guessPageFields(input string, warn func(string)) {
	if s.places[Text] >= 0 || s.places[HTML] >= 0 {
		return
	}
	s.find(MediaType, func(place int) bool { return s.mostly(place, mediaType.MatchString) })
	s.find(Status, s.holdsStatuses)
	s.find(Redirect, s.holdsRedirects)
	s.find(Canonical, s.holdsCanonicals)
	if !slices.ContainsFunc(s.values(s.places[Robots]), robotsRule.MatchString) {
		named := s.places[Robots]
		s.places[Robots] = -1
		s.find(Robots, func(place int) bool { return slices.ContainsFunc(s.values(place), robotsRule.MatchString) })
		if s.places[Robots] < 0 {
			s.places[Robots] = named
		}
	}
	if s.places[Title] >= 0 {
		return
	}
	isShort := func(place int) bool { return s.holdsProse(place) && s.meanLength(place) <= maxTitleLength }
	s.find(Title, isShort)
	s.find(Description, func(place int) bool { return s.holdsProse(place) && !isShort(place) })
	s.find(Heading, isShort)
	if s.places[Title] >= 0 {
		warn(fmt.Sprintf("%s: took the column %.60q for the titles; if that is wrong, name another with --title",
			input, s.names[s.places[Title]]))
	}
}

func (s *sample) holdsStatuses(place int) bool {
	values := s.values(place)
	isUsual := func(cell string) bool { return cell == "200" || cell == "301" || cell == "404" }
	return slices.ContainsFunc(values, isUsual) && len(slices.DeleteFunc(values, isStatus)) == 0
}

// holdsRedirects reports whether a column has URLs, and only in the rows whose status is a redirect.
func (s *sample) holdsRedirects(place int) bool {
	return s.onlyInRedirects(place) && s.mostly(place, isAddress)
}

func (s *sample) onlyInRedirects(place int) bool {
	for _, cells := range s.rows {
		if cellAt(cells, place) != "" && !strings.HasPrefix(cellAt(cells, s.places[Status]), "3") {
			return false
		}
	}
	return true
}

// holdsCanonicals reports whether a column has URLs that are mostly, but not always, the row's own.
func (s *sample) holdsCanonicals(place int) bool {
	own := 0
	for _, cells := range s.rows {
		if cell := cellAt(cells, place); cell != "" && cell == cellAt(cells, s.places[URL]) {
			own++
		}
	}
	return own < len(s.rows) && 2*own >= len(s.values(place)) && s.mostly(place, isAddress)
}

// holdsProse reports whether a column has words that differ from page to page, unlike a label such as "OK".
func (s *sample) holdsProse(place int) bool {
	values := s.values(place)
	filled := len(values)
	slices.Sort(values)
	distinct := len(slices.Compact(values))
	return s.mostly(place, isProse) && distinct > 1 && 2*distinct > filled && 3*filled >= len(s.rows)
}

func (s *sample) meanLength(place int) int {
	values := s.values(place)
	return utf8.RuneCountInString(strings.Join(values, "")) / max(len(values), 1)
}

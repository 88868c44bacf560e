package crawl

// A column is found by the name that the user gives, else by a usual name, else by its values. The last
// is what makes a crawler's export readable in any interface language.

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// usualNames has the names that each field may have, the best first, as plainName gives them.
var usualNames = map[Content][fieldCount]string{
	Pages: {
		URL:         "url uri address loc link pageurl id",
		Title:       "title title1 pagetitle titletag metatitle titel1 titre1 título1 titolo1",
		Heading:     "h1 h11 heading h1tag",
		Description: "metadescription metadescription1 description",
		Text:        "text content body markdown",
		HTML:        "html",
		Status:      "statuscode httpstatuscode httpstatus responsecode status",
		Redirect:    "redirecturl redirecturi redirectto redirectsto redirectedto redirecttarget location",
		Canonical:   "canonical canonicalurl canonicallink canonicallinkelement1",
		Robots:      "noindex isnoindex metarobots metarobots1 robots xrobotstag1 indexabilitystatus",
		MediaType:   "contenttype mimetype mediatype",
	},
	Redirects: {
		URL:      "oldurl source sourceurl from old url address",
		Redirect: "redirecturl newurl target targeturl destination to new",
		Status:   "status statuscode code type",
	},
	Traffic: {
		URL:    "url address page toppages landingpage pagepath",
		Visits: "visits clicks sessions views pageviews hits users",
	},
}

var (
	flagOf     = map[Field]string{URL: "--url", Title: "--title", Text: "--text"}
	mediaType  = regexp.MustCompile(`^(text|image|application|audio|video|font)/[\w.+-]+\s*(;.*)?$`)
	robotsRule = regexp.MustCompile(`(?i)^([\w:-]+\s*,\s*)*noindex(\s*,\s*[\w:-]+)*$`)
	origin     = regexp.MustCompile(`^(?i:https?)://[^/?#\s]+`)
)

func plainName(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, name)
}

// isAddress reports whether a cell is a URL or a path.
func isAddress(cell string) bool {
	cell = strings.TrimSpace(cell)
	return (strings.HasPrefix(cell, "/") || origin.MatchString(cell)) && !strings.Contains(cell, "\n")
}

func isStatus(cell string) bool {
	code, err := strconv.Atoi(cell)
	return err == nil && (code == 0 || code >= http.StatusOK && http.StatusText(code) != "")
}

func isCount(cell string) bool {
	_, ok := Count(cell)
	return ok
}

// isProse reports whether a cell is mostly letters, unlike a number, a date or a digest.
func isProse(cell string) bool {
	letters := 0
	for _, c := range cell {
		if unicode.IsLetter(c) {
			letters++
		}
	}
	return 2*letters > utf8.RuneCountInString(cell) && !isAddress(cell) && !mediaType.MatchString(cell)
}

// A sample is the first rows of an input, and the columns chosen so far.
type sample struct {
	names      []string
	rows       [][]string
	bytes      int
	countsRows bool // each row is one visit
	places     [fieldCount]int
	named      []string
}

func (s *sample) add(cells []string) error {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
		s.bytes += len(cell)
	}
	s.rows = append(s.rows, cells)
	if len(s.rows) >= sampleRows || s.bytes >= sampleBytes {
		return errEnough
	}
	return nil
}

// takeHeader takes the row above the first one with a URL for the names, and returns how many rows are no data.
func (s *sample) takeHeader() int {
	first := slices.IndexFunc(s.rows, func(cells []string) bool { return slices.ContainsFunc(cells, isAddress) })
	if first < 0 {
		first = min(len(s.rows), 1)
	}
	if first > 0 {
		s.names = s.rows[first-1]
	}
	s.rows = s.rows[first:]
	for _, cells := range s.rows {
		for len(s.names) < len(cells) {
			s.names = append(s.names, "")
		}
	}
	return first
}

// hasLowerHeader reports whether the names of the columns stand in a row of the sample, below a row of group names.
func (s *sample) hasLowerHeader(content Content) bool {
	first := slices.IndexFunc(s.rows, func(cells []string) bool { return slices.ContainsFunc(cells, isAddress) })
	if first < 1 {
		return false
	}
	place := slices.IndexFunc(s.rows[first], isAddress)
	names := strings.Fields(usualNames[content][URL])
	isNamed := slices.Contains(names, plainName(s.names[place]))
	above := cellAt(s.rows[first-1], place)
	return !isNamed && above != "" && (slices.Contains(names, plainName(above)) || slices.Contains(s.names, ""))
}

func cellAt(cells []string, place int) string {
	if place < 0 || place >= len(cells) {
		return ""
	}
	return cells[place]
}

// values returns the cells of a column that are not empty.
func (s *sample) values(place int) (values []string) {
	for _, cells := range s.rows {
		if cell := cellAt(cells, place); cell != "" {
			values = append(values, cell)
		}
	}
	return values
}

// mostly reports whether a column has values, and more than half of them pass a test.
func (s *sample) mostly(place int, test func(string) bool) bool {
	values := s.values(place)
	total := len(values)
	return 2*len(slices.DeleteFunc(values, test)) < total
}

// find gives a field, unless it has one, the first free column that fits.
func (s *sample) find(field Field, fits func(place int) bool) {
	for place := range s.names {
		if s.places[field] < 0 && !slices.Contains(s.places[:], place) && fits(place) {
			s.places[field] = place
		}
	}
}

func (s *sample) findByName(field Field, names string, fits func(place int) bool) {
	for name := range strings.FieldsSeq(names) {
		s.find(field, func(place int) bool { return plainName(s.names[place]) == name && fits(place) })
	}
}

// choose finds the column of each field.
func (s *sample) choose(input string, o Options) (Source, error) {
	for field := range fieldCount {
		s.places[field] = -1
	}
	for field := range fieldCount {
		name := o.Named[field]
		if name == "" {
			continue
		}
		s.find(field, func(place int) bool { return s.names[place] == name })
		s.find(field, func(place int) bool { return strings.EqualFold(s.names[place], name) })
		if s.places[field] < 0 {
			o.Warn(fmt.Sprintf("%s has no column %q for %s; it has %s", input, name, flagOf[field], s.listNames()))
		} else {
			s.named = append(s.named, name)
		}
	}
	names := usualNames[o.Content]
	holdsURLs := func(place int) bool { return s.mostly(place, isAddress) }
	s.findByName(URL, names[URL], holdsURLs)
	s.find(URL, func(place int) bool {
		return holdsURLs(place) && 2*len(s.values(place)) > len(s.rows) && !s.isText(place)
	})
	s.findByName(URL, names[URL], func(int) bool { return true }) // such as the paths of a folder's files
	for field := URL + 1; field < fieldCount; field++ {
		s.findByName(field, names[field], func(place int) bool { return s.mayHold(field, place) })
	}
	missing := ""
	switch o.Content {
	case Pages:
		s.guessPageFields(input, o.Warn)
	case Redirects:
		s.find(Redirect, holdsURLs)
		if s.places[Redirect] < 0 {
			missing = "a second column of URLs, for the targets"
		}
	case Traffic:
		s.find(Visits, func(place int) bool { return !s.countsRows && s.mostly(place, isCount) })
		if s.places[Visits] < 0 && !s.countsRows {
			missing = "a column of visits or clicks"
		}
	}
	if s.places[URL] < 0 {
		missing = "a column url, or one that --url names"
	}
	if missing != "" {
		return Source{}, corpus.BadInputf("%s needs %s; it has %s", input, missing, s.listNames())
	}
	return s.source(), nil
}

// isText reports whether a column has the name of a page's content, which may begin with a URL by chance.
func (s *sample) isText(place int) bool {
	return slices.Contains(strings.Fields(usualNames[Pages][Text]), plainName(s.names[place]))
}

// mayHold reports whether a column's values leave it possible that it is what its name says.
func (s *sample) mayHold(field Field, place int) bool {
	switch field {
	case Text:
		return !s.mostly(place, mediaType.MatchString)
	case Status:
		return !s.mostly(place, func(cell string) bool { return cell[0] < '0' || cell[0] > '9' })
	case Redirect:
		return len(s.values(place)) == 0 || s.mostly(place, isAddress) || s.places[Status] >= 0 && s.onlyInRedirects(place)
	}
	return true
}

func (s *sample) source() Source {
	source := Source{Places: s.places, Named: s.named}
	for _, address := range s.values(s.places[URL]) {
		if source.Origin == "" {
			source.Origin = origin.FindString(address)
		}
	}
	statuses := s.values(s.places[Status])
	isMissing := func(cell string) bool { return strings.HasPrefix(cell, "404") || strings.HasPrefix(cell, "410") }
	allErrors := len(statuses) == len(s.rows) && !slices.Contains(statuses, "200")
	source.ListsMissing = allErrors && s.mostly(s.places[Status], isMissing)
	return source
}

func (s *sample) listNames() string {
	var names []string
	for _, name := range s.names[:min(len(s.names), 50)] {
		names = append(names, fmt.Sprintf("%.60q", name))
	}
	return strings.Join(names, ", ")
}

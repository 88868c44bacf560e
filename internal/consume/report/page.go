package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"math"

	"github.com/dustin/go-humanize"
)

// preamble starts every report, and tells it from a file that we must not replace.
const preamble = "<!doctype html><!-- batchdedup report -->\n"

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// A page is all that the template shows. Every string in it is plain text.
type page struct {
	Headline string
	Lead     string
	Figures  []figure
	Missing  []string // why texts are not shown
	Advice   []advice
	Night    *night
	// Overview comes before the evidence, and Details after it.
	Overview, Details []*chart
	Lists             []list
	Measure           string  // what the cards' scores are
	Coverage          string  // what the search covers, if that is not everything
	Review            *review // of a move, for saving decisions
	Footer            string

	thresholds []Threshold
}

type figure struct{ Label, Value, Note string }

// An advice is a finding, with the flag that helps if there is one.
type advice struct{ Title, Text, Flag string }

// A list is one tab of the evidence.
type list struct {
	Title, Note string
	Cards       []card
}

// A card shows documents side by side.
type card struct {
	Score    float64 // NaN if there is none
	Size     int64   // of the cluster
	Caption  string
	Sides    []side
	Passages []passage
	Note     string
	Decision *decision
	Removes  bool // what is marked in its first document goes
}

type side struct{ Role, Name, Title string }

// Rounded gives the score rounded down, so that one just short of the threshold is not shown at it.
func (c card) Rounded() string {
	if math.IsNaN(c.Score) {
		return ""
	}
	return fmt.Sprintf("%.3f", math.Floor(c.Score*1e3+1e-9)/1e3)
}

func (p *page) render(name string) ([]byte, error) {
	t, err := template.New("page").Funcs(template.FuncMap{"sentence": sentence}).Parse(layout)
	if err != nil {
		return nil, err
	}
	digest := func(code string) string {
		sum := sha256.Sum256([]byte(code))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	html := bytes.NewBufferString(preamble)
	err = t.Execute(html, map[string]any{
		"Page": p, "Name": wholeName(name), "Style": template.CSS(style), "Script": template.JS(script),
		"Policy": fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; style-src %s; script-src %s",
			digest(style), digest(script)),
	})
	return html.Bytes(), err
}

var comma = humanize.Comma

// count gives a number with its noun, which takes an s.
func count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return comma(int64(n)) + " " + noun
}

func duration(seconds float64) string {
	switch {
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", 1000*seconds)
	case seconds < 600:
		return fmt.Sprintf("%.1f s", seconds)
	}
	return fmt.Sprintf("%.0f min", seconds/60)
}

// percent never rounds a part to nothing or to the whole.
func percent(part, whole int64) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	switch {
	case part > 0 && share < 0.1:
		return "<0.1%"
	case part < whole && share > 99.9:
		return ">99.9%"
	}
	return humanize.FtoaWithDigits(math.Round(share*10)/10, 1) + "%"
}

package redirect

// Vercel and Next.js share one form of rule. Its source and destination are patterns of path-to-regexp,
// and the value of a condition is a regular expression.

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const maxVercelText = 4096

type vercelRule struct {
	Source      string            `json:"source"`
	Has         []vercelCondition `json:"has,omitempty"`
	Missing     []vercelCondition `json:"missing,omitempty"`
	Destination string            `json:"destination"`
	StatusCode  int               `json:"statusCode"`
}

type vercelCondition struct {
	Type  string `json:"type"`
	Key   string `json:"key,omitempty"`
	Value string `json:"value,omitempty"`
}

var (
	// A source must match the request's own spelling, so its signs get a backslash.
	vercelSource = strings.NewReplacer("(", `\(`, ")", `\)`, ":", `\:`, "*", `\*`, "+", `\+`)
	// In a destination a backslash would be read as a slash, so its signs are percent-encoded.
	vercelDestination = strings.NewReplacer("(", "%28", ")", "%29", ":", "%3A", "*", "%2A", "+", "%2B", "$", "%24")
)

func vercel(r *Rules, w *bufio.Writer) {
	// Vercel matches a last slash strictly.
	fmt.Fprint(w, "{\n  \"redirects\": ")
	r.writeVercelRules(w, "  ", "(/?)")
	fmt.Fprint(w, "\n}\n")
}

func nextJS(r *Rules, w *bufio.Writer) {
	fmt.Fprintln(w, "// Redirects from batchdedup. In next.config.js: redirects: async () => require(\"./redirects.cjs\")")
	fmt.Fprint(w, "module.exports = ")
	r.writeVercelRules(w, "", "")
	fmt.Fprint(w, ";\n")
}

// writeVercelRules writes the rules as a JSON array. Each source loses its last slash, and gets an ending instead.
func (r *Rules) writeVercelRules(w *bufio.Writer, indent, ending string) {
	r.sortSpecificFirst()
	fmt.Fprint(w, "[")
	write := func(next vercelRule) {
		if r.written++; r.written > 1 {
			fmt.Fprint(w, ",")
		}
		text, _ := json.MarshalIndent(next, indent+"  ", "  ") // it is only strings and numbers
		fmt.Fprintf(w, "\n%s  %s", indent, text)
	}
	r.drop(func(each *rule) string {
		if each.isGone() {
			return "a redirect of Vercel or Next.js cannot answer 410"
		}
		next := vercelRule{Source: "/", Has: r.vercelConditions(each.place), StatusCode: r.options.Status}
		next.Missing = each.missingConditions()
		if path := strings.TrimSuffix(addressOf(each.old).path, "/"); each.isForSlash {
			next.Source = vercelSource.Replace(path) + each.endings()[0]
		} else if path != "" {
			next.Source = vercelSource.Replace(path) + ending
		}
		target := addressOf(each.target)
		target.query = strings.ReplaceAll(target.query, "+", "%20")
		next.Destination = target.origin + vercelDestination.Replace(target.requestURI()+target.fragment)
		if max(len(next.Source), len(next.Destination)) > maxVercelText {
			return "it is too long for Vercel"
		}
		write(next)
		return ""
	})
	for _, p := range r.patterns {
		write(vercelRule{
			Source: p.from + ":rest(.+)", Has: r.vercelConditions(place{host: p.host}),
			Destination: p.to + ":rest", StatusCode: r.options.Status,
		})
	}
	fmt.Fprintf(w, "\n%s]", indent)
}

func (r *rule) missingConditions() (conditions []vercelCondition) {
	if r.spares == nil {
		return nil
	}
	for _, name := range slices.Sorted(slices.Values(*r.spares)) {
		name, _ = url.QueryUnescape(name) // package weburl has escaped it
		conditions = append(conditions, vercelCondition{Type: "query", Key: name})
	}
	return conditions
}

func (r *Rules) vercelConditions(p place) (conditions []vercelCondition) {
	if r.byHost {
		conditions = append(conditions, vercelCondition{Type: "host", Value: regexp.QuoteMeta(p.host)})
	}
	for parameter := range strings.SplitSeq(p.query, "&") {
		name, value, found := strings.Cut(parameter, "=")
		if found {
			name, _ = url.QueryUnescape(name) // package weburl has escaped both
			value, _ = url.QueryUnescape(value)
			conditions = append(conditions, vercelCondition{Type: "query", Key: name, Value: regexp.QuoteMeta(value)})
		}
	}
	return conditions
}

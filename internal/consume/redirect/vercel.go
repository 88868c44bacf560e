package redirect

// Vercel and Next.js share one form of rule. Its source and destination are patterns of path-to-regexp,
// and the value of a condition is a regular expression.

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const maxVercelText = 4096

type vercelRule struct {
	Source      string            `json:"source"`
	Has         []vercelCondition `json:"has,omitempty"`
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
	fmt.Fprintf(w, "{\n  \"redirects\": %s\n}\n", r.vercelRules("  ", "(/?)"))
}

func nextJS(r *Rules, w *bufio.Writer) {
	fmt.Fprintln(w, "// Redirects from batchdedup. In next.config.js: redirects: async () => require(\"./redirects.cjs\")")
	fmt.Fprintf(w, "module.exports = %s;\n", r.vercelRules("", ""))
}

// vercelRules returns the rules as a JSON array. Each source loses its last slash, and gets an ending instead.
func (r *Rules) vercelRules(indent, ending string) []byte {
	r.drop(hidesLiveQuery)
	r.sortSpecificFirst()
	rules := []vercelRule{}
	r.drop(func(each *rule) string {
		if each.isGone() {
			return "a redirect of Vercel or Next.js cannot answer 410"
		}
		next := vercelRule{Source: "/", Has: r.vercelConditions(each.place), StatusCode: r.options.Status}
		if path := strings.TrimSuffix(addressOf(each.old).path, "/"); path != "" {
			next.Source = vercelSource.Replace(path) + ending
		}
		target := addressOf(each.target)
		target.query = strings.ReplaceAll(target.query, "+", "%20")
		next.Destination = target.origin + vercelDestination.Replace(target.requestURI()+target.fragment)
		if max(len(next.Source), len(next.Destination)) > maxVercelText {
			return "it is too long for Vercel"
		}
		rules = append(rules, next)
		return ""
	})
	for _, p := range r.patterns {
		rules = append(rules, vercelRule{
			Source: p.from + ":rest(.+)", Has: r.vercelConditions(place{host: p.host}),
			Destination: p.to + ":rest", StatusCode: r.options.Status,
		})
	}
	r.written = len(rules)
	text, _ := json.MarshalIndent(rules, indent, "  ") // they are only strings and numbers
	return text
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

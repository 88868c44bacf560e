package redirect

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/weburl"
)

// netlifyText escapes what Netlify would take for a placeholder or a splat.
var netlifyText = strings.NewReplacer("/:", "/%3A", "=:", "=%3A", "*", "%2A")

// netlify writes a _redirects file. Its rules match any query that they do not name, and the first counts.
func netlify(r *Rules, w *bufio.Writer) {
	r.drop(func(each *rule) string {
		if each.query == "" && !each.anyQuery {
			return "on Netlify it would hide a live page that has the same path and a query"
		}
		return ""
	})
	parameters := func(each *rule) int { return strings.Count(each.query, "=") }
	slices.SortStableFunc(r.list, func(a, b *rule) int { return parameters(b) - parameters(a) })
	for _, each := range r.list {
		old, _ := url.Parse(weburl.Escape(each.old))
		from := cmp.Or(old.EscapedPath(), "/")
		if r.byHost {
			from = "https://" + each.host + from
		}
		if each.query != "" {
			from += " " + strings.ReplaceAll(strings.ReplaceAll(each.query, "+", "%20"), "&", " ")
		}
		fmt.Fprintln(w, netlifyText.Replace(from+" "+cmp.Or(weburl.Escape(each.target), "/404.html")), each.status())
	}
}

func (r *rule) status() string {
	if r.target == "" {
		return "410"
	}
	return "301"
}

// table writes CSV. No cell can be taken for a formula, as every URL starts with its scheme.
func table(r *Rules, w *bufio.Writer) {
	rows := [][]string{{"old_url", "new_url", "status"}}
	for _, each := range r.list {
		rows = append(rows, []string{each.old, each.target, each.status()})
	}
	_ = csv.NewWriter(w).WriteAll(rows) // w keeps the error
}

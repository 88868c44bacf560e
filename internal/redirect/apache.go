package redirect

// Redirect matches by prefix and cannot see a query, and a RewriteMap needs a second file, so these
// are RewriteRules. Apache tries those in turn on every request. To keep that short they are laid
// out as a trie: a group with a common prefix starts with a rule that skips it for other requests.

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/weburl"
)

const apacheHead = `# Redirects from batchdedup. They need mod_rewrite. Include this file in the virtual host,
# before any other RewriteRule.

RewriteEngine On
`

// In a key, these stand between the path and the query, and for any query.
const separator, wildcard = "\x00", "\x01"

// minGroup is the fewest rules that are worth one to skip them.
const minGroup = 4

type rewrite struct{ key, target string }

var apacheTarget = strings.NewReplacer("$", `\$`, "%", `\%`)

func apache(r *Rules, w *bufio.Writer) {
	r.drop(unprintable)
	var rewrites []rewrite
	for _, each := range r.list {
		queries := each.queries()
		if each.anyQuery {
			queries = []string{wildcard}
		}
		for _, query := range queries {
			rewrites = append(rewrites, rewrite{r.subject(each) + separator + query, weburl.Escape(each.target)})
		}
	}
	// In descending order, a path's wildcard comes after its queries.
	slices.SortFunc(rewrites, func(a, b rewrite) int { return strings.Compare(b.key, a.key) })
	request := `"%{REQUEST_URI} %{QUERY_STRING}"`
	if r.byHost {
		request = `"%{SERVER_NAME}` + request[1:]
	}

	fmt.Fprint(w, apacheHead)
	if slices.ContainsFunc(r.list, func(each *rule) bool { return strings.Contains(strings.ToUpper(each.old), "%2F") }) {
		fmt.Fprintln(w, "AllowEncodedSlashes On")
	}
	// What the server itself asks for, such as an index file, is not an old link.
	for _, text := range skipIf(`%{ENV:REDIRECT_STATUS} .`, trie(request, rewrites)) {
		fmt.Fprint(w, text)
	}
}

// trie returns the text of each RewriteRule for some sorted rewrites.
func trie(request string, rewrites []rewrite) (texts []string) {
	if len(rewrites) < minGroup {
		for _, each := range rewrites {
			texts = append(texts, each.text(request))
		}
		return texts
	}
	first, last, common := rewrites[0].key, rewrites[len(rewrites)-1].key, 0
	for common < len(last) && first[common] == last[common] {
		common++
	}
	for len(rewrites) > 0 {
		n, branch := 1, rewrites[0].key
		for len(branch) > common && n < len(rewrites) && strings.HasPrefix(rewrites[n].key, branch[:common+1]) {
			n++
		}
		texts, rewrites = append(texts, trie(request, rewrites[:n])...), rewrites[n:]
	}
	return skipIf(request+" !"+pattern(first[:common]), texts)
}

func skipIf(condition string, texts []string) []string {
	if len(texts) == 0 {
		return nil
	}
	return append([]string{fmt.Sprintf("RewriteCond %s\nRewriteRule ^ - [S=%d]\n", condition, len(texts))}, texts...)
}

func (r rewrite) text(request string) string {
	action := apacheTarget.Replace(r.target) + " [R=301,L,NE,QSD]"
	if r.target == "" {
		action = "- [G,NS]"
	}
	return fmt.Sprintf("RewriteCond %s %s$\nRewriteRule ^ %s\n", request, pattern(r.key), action)
}

// pattern returns a regular expression for what starts with key, in bytes that need no quoting.
func pattern(key string) string {
	text := []byte("^")
	for _, c := range []byte(key) {
		switch {
		case c == separator[0]:
			text = append(text, `/?\x20`...)
		case c == wildcard[0]:
			text = append(text, `\S*`...)
		case c == '.':
			text = append(text, `\.`...)
		case 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("/-_=&", c) >= 0:
			text = append(text, c)
		default:
			text = fmt.Appendf(text, `\x%02x`, c)
		}
	}
	return string(text)
}

package redirect

// Redirect matches by prefix and cannot see a query, and a RewriteMap needs a second file, so these
// are RewriteRules. Apache tries those in turn on every request. To keep that short they are laid
// out as a trie: a group with a common prefix starts with a rule that skips it for other requests.

import (
	"bufio"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
)

const apacheHead = `# Redirects from batchdedup. They need mod_rewrite. %s,
# before any other RewriteRule.

RewriteEngine On
`

// In a key, these stand between the path and the query, and for any query.
const separator, anyQuery = "\x00", "\x01"

// minGroup is the fewest rules that are worth one to skip them.
const minGroup = 4

// A rewrite is the requests that a RewriteRule takes, and its substitution and flags.
type rewrite struct{ key, action string }

var apacheTarget = strings.NewReplacer("$", `\$`, "%", `\%`)

func hasEncodedSlash(r *rule) bool {
	return strings.Contains(strings.ToUpper(addressOf(r.old).path), "%2F")
}

func apache(r *Rules, w *bufio.Writer) {
	fmt.Fprintf(w, apacheHead, "Include this file in the virtual host")
	if slices.ContainsFunc(r.list, hasEncodedSlash) {
		fmt.Fprintln(w, "AllowEncodedSlashes On")
	}
	writeRewrites(r, w)
}

func htaccess(r *Rules, w *bufio.Writer) {
	const maxLine, maxFileName = 8000, 255
	r.drop(func(each *rule) string {
		first, _, _ := strings.Cut(strings.TrimPrefix(each.path, "/"), "/")
		switch {
		case hasEncodedSlash(each):
			return "Apache refuses a path with %2F before it reads .htaccess"
		case len(first) > maxFileName:
			return "Apache refuses so long a name before it reads .htaccess"
		case len(keyExpression(each.path+each.query)) > maxLine ||
			len(apacheTarget.Replace(weburl.Escape(each.target))) > maxLine:
			return "it is too long for a line of .htaccess"
		}
		return ""
	})
	fmt.Fprintf(w, apacheHead, "Put them in the .htaccess of the site's root")
	writeRewrites(r, w)
}

func writeRewrites(r *Rules, w *bufio.Writer) {
	r.drop(unprintable)
	var rewrites []rewrite
	for _, each := range r.list {
		rewrites = append(rewrites, r.rewritesOf(each)...)
	}
	slices.SortFunc(rewrites, func(a, b rewrite) int { return strings.Compare(sortKey(a.key), sortKey(b.key)) })
	request := `"%{REQUEST_URI} %{QUERY_STRING}"`
	if r.byHost {
		request = `"%{SERVER_NAME}` + request[1:]
	}
	texts := trie(request, rewrites)
	for _, p := range r.patterns {
		texts = append(texts, r.apachePattern(p))
	}
	// What the server itself asks for, such as an index file, is not an old link.
	for _, text := range skipIf(`%{ENV:REDIRECT_STATUS} .`, texts) {
		fmt.Fprint(w, text)
	}
}

// sortKey puts the rewrite for any query after all others of its path.
func sortKey(key string) string { return strings.Replace(key, anyQuery, "\xff\xff", 1) }

func (r *Rules) rewritesOf(each *rule) (rewrites []rewrite) {
	path := r.subject(each) + separator
	flags := fmt.Sprintf(" [R=%d,L,NE,", r.options.Status)
	action := apacheTarget.Replace(weburl.Escape(each.target)) + flags + "QSD]"
	if each.isGone() {
		action = "- [G,NS]"
	}
	if !each.anyQuery {
		for _, query := range each.queries() {
			rewrites = append(rewrites, rewrite{path + query, action})
		}
		return rewrites
	}
	if !r.keepsQuery(each) {
		return []rewrite{{path + anyQuery, action}}
	}
	target := addressOf(each.target)
	base := apacheTarget.Replace(target.origin + target.requestURI())
	if target.fragment == "" {
		return []rewrite{{path + anyQuery, base + flags + "QSA]"}}
	}
	// QSA would put the query after the fragment.
	withQuery := base + target.joiner() + "%{QUERY_STRING}" + apacheTarget.Replace(target.fragment) + flags + "QSD]"
	return []rewrite{{path, action}, {path + anyQuery, withQuery}}
}

// apachePattern takes the rest of the path from the request as it was sent, so that it stays escaped.
func (r *Rules) apachePattern(p pattern) (text string) {
	if r.byHost {
		text = fmt.Sprintf("RewriteCond %%{SERVER_NAME} =%s\n", p.host)
	}
	query := "QSA"
	if r.options.DropQuery {
		query = "QSD"
	}
	text += fmt.Sprintf("RewriteCond %%{THE_REQUEST} ^\\S+\\x20%s([^?\\s]+)\n", regexp.QuoteMeta(p.from))
	return text + fmt.Sprintf("RewriteRule ^ %s%%1 [R=%d,L,NE,%s]\n", p.to, r.options.Status, query)
}

// trie returns the text of each RewriteRule for some sorted rewrites.
func trie(request string, rewrites []rewrite) (texts []string) {
	if len(rewrites) < minGroup {
		for _, each := range rewrites {
			texts = append(texts, fmt.Sprintf("RewriteCond %s %s$\nRewriteRule ^ %s\n", request, keyExpression(each.key),
				each.action))
		}
		return texts
	}
	first := rewrites[0].key
	last := rewrites[len(rewrites)-1].key
	common := 0
	for common < min(len(first), len(last)) && first[common] == last[common] {
		common++
	}
	for len(rewrites) > 0 {
		branch := rewrites[0].key
		size := 1
		for len(branch) > common && size < len(rewrites) && strings.HasPrefix(rewrites[size].key, branch[:common+1]) {
			size++
		}
		texts = append(texts, trie(request, rewrites[:size])...)
		rewrites = rewrites[size:]
	}
	return skipIf(request+" !"+keyExpression(first[:common]), texts)
}

func skipIf(condition string, texts []string) []string {
	if len(texts) == 0 {
		return nil
	}
	return append([]string{fmt.Sprintf("RewriteCond %s\nRewriteRule ^ - [S=%d]\n", condition, len(texts))}, texts...)
}

func isAlphanumeric(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }

// keyExpression returns a regular expression for what starts with key, in bytes that need no quoting.
func keyExpression(key string) string {
	text := []byte("^")
	for _, c := range []byte(key) {
		switch {
		case c == separator[0]:
			text = append(text, `/?\x20`...)
		case c == anyQuery[0]:
			text = append(text, `\S*`...)
		case c == '.':
			text = append(text, `\.`...)
		case isAlphanumeric(c) || strings.IndexByte("/-_=&", c) >= 0:
			text = append(text, c)
		default:
			text = fmt.Appendf(text, `\x%02x`, c)
		}
	}
	return string(text)
}

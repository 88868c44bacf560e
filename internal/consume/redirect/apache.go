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

// In a key, these stand between the path and the query, with or without a last slash before them, and for any query.
const separator, strictSeparator, anyQuery = "\x00", "\x02", "\x01"

// apacheQuery keeps the query without its tracking parameters in a variable.
const apacheQuery = "RewriteCond %{QUERY_STRING} " + ownQuery + " [NC]\nRewriteRule ^ - [E=MOVES_QUERY:%1]\n"

// minGroup is the fewest rules that are worth one to skip them.
const minGroup = 4

// A rewrite is the requests that a RewriteRule takes, and the rule that it is for.
type rewrite struct {
	key string
	of  *rule
}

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
	for _, each := range untilInterrupted(r, r.list) {
		rewrites = append(rewrites, r.rewritesOf(each)...)
	}
	slices.SortFunc(rewrites, func(a, b rewrite) int { return compareKeys(a.key, b.key) })
	request := `"%{REQUEST_URI} %{ENV:MOVES_QUERY}"`
	if r.byHost {
		request = `"%{SERVER_NAME}` + request[1:]
	}
	if len(rewrites)+len(r.patterns) == 0 {
		return
	}
	// What the server itself asks for, such as an index file, is not an old link.
	skipIf(w, `%{ENV:REDIRECT_STATUS} .`, 1+trieSize(rewrites)+len(r.patterns))
	fmt.Fprintf(w, "%s", apacheQuery)
	r.writeTrie(w, request, rewrites)
	for _, p := range r.patterns {
		fmt.Fprint(w, r.apachePattern(p))
	}
}

// compareKeys puts the rewrite for any query after all others of its path.
func compareKeys(a, b string) int {
	switch common := commonLength(a, b); {
	case a == b:
		return 0
	case a[common:] == anyQuery:
		return 1
	case b[common:] == anyQuery:
		return -1
	}
	return strings.Compare(a, b)
}

func commonLength(a, b string) (common int) {
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	return common
}

func (r *Rules) rewritesOf(each *rule) (rewrites []rewrite) {
	path := r.subject(each) + separator
	if each.isForSlash {
		path = r.subject(each) + each.endings()[0] + strictSeparator
	}
	if !each.anyQuery {
		for _, query := range each.queries() {
			rewrites = append(rewrites, rewrite{path + query, each})
		}
		return rewrites
	}
	if r.keepsQuery(each) && addressOf(each.target).fragment != "" {
		rewrites = append(rewrites, rewrite{path, each})
	}
	return append(rewrites, rewrite{path + anyQuery, each})
}

// action returns the substitution and the flags of a rewrite.
func (r *Rules) action(of rewrite) string {
	flags := fmt.Sprintf(" [R=%d,L,NE,", r.options.Status)
	if of.of.isGone() {
		return "- [G,NS]"
	}
	if !r.keepsQuery(of.of) || !strings.HasSuffix(of.key, anyQuery) {
		return apacheTarget.Replace(weburl.Escape(of.of.target)) + flags + "QSD]"
	}
	target := addressOf(of.of.target)
	base := apacheTarget.Replace(target.origin + target.requestURI())
	if target.fragment == "" {
		return base + flags + "QSA]"
	}
	// QSA would put the query after the fragment.
	return base + target.joiner() + "%{QUERY_STRING}" + apacheTarget.Replace(target.fragment) + flags + "QSD]"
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

// branches divides some sorted rewrites by the byte that follows the start that all their keys have.
func branches(rewrites []rewrite) (start string, groups [][]rewrite) {
	common := commonLength(rewrites[0].key, rewrites[len(rewrites)-1].key)
	start = rewrites[0].key[:common]
	for len(rewrites) > 0 {
		branch := rewrites[0].key
		size := 1
		for len(branch) > common && size < len(rewrites) && strings.HasPrefix(rewrites[size].key, branch[:common+1]) {
			size++
		}
		groups = append(groups, rewrites[:size])
		rewrites = rewrites[size:]
	}
	return start, groups
}

// trieSize returns how many RewriteRules writeTrie writes.
func trieSize(rewrites []rewrite) int {
	if len(rewrites) < minGroup {
		return len(rewrites)
	}
	_, groups := branches(rewrites)
	size := 1
	for _, group := range groups {
		size += trieSize(group)
	}
	return size
}

func (r *Rules) writeTrie(w *bufio.Writer, request string, rewrites []rewrite) {
	if len(rewrites) < minGroup {
		for _, each := range rewrites {
			fmt.Fprintf(w, "RewriteCond %s %s$\nRewriteRule ^ %s\n", request, keyExpression(each.key), r.action(each))
		}
		return
	}
	start, groups := branches(rewrites)
	skipIf(w, request+" !"+keyExpression(start), trieSize(rewrites)-1)
	for _, group := range untilInterrupted(r, groups) {
		r.writeTrie(w, request, group)
	}
}

func skipIf(w *bufio.Writer, condition string, rules int) {
	fmt.Fprintf(w, "RewriteCond %s\nRewriteRule ^ - [S=%d]\n", condition, rules)
}

func isAlphanumeric(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }

// keyExpression returns a regular expression for what starts with key, in bytes that need no quoting.
func keyExpression(key string) string {
	text := []byte("^")
	for _, c := range []byte(key) {
		switch {
		case c == separator[0]:
			text = append(text, `/?\x20`...)
		case c == strictSeparator[0]:
			text = append(text, `\x20`...)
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

package redirect

// Caddy's path matchers ignore letter case and take * for a wildcard, so these are maps, which compare
// exactly. Each of three maps gives a value that ends in a bar, or none; a fourth takes the first of them,
// and puts the visitor's query into it.

import (
	"bufio"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

const caddyHead = "# Redirects from batchdedup. Import this file at the top of the site's block.\n"

const caddyTail = `
map "{moves_by_query}{moves_by_path}{moves_by_folder}>{http.request.orig_uri.query}" {moves_to} {
	"~^([^| >]+) ([?&])([^|]*)[|][^>]*>(.+)$" "${1}${2}${4}${3}"
	"~^([^| >]+)(?: [?&]([^|]*))?[|]" "${1}${2}"
	default "none"
}
@moves_moved expression {moves_to}.contains("://")
redir @moves_moved {moves_to} %d
@moves_gone expression {moves_to}.startsWith("gone")
handle @moves_gone {
	respond 410
}
`

func caddy(r *Rules, w *bufio.Writer) {
	r.drop(func(each *rule) string {
		for _, path := range caddyPaths(each) {
			if !utf8.ValidString(path) || strings.ContainsFunc(path, isControl) {
				return "Caddy cannot match a path that has a control character or is not UTF-8"
			}
		}
		return ""
	})
	host := ""
	if r.byHost {
		host = "{http.request.host}"
	}
	fmt.Fprint(w, caddyHead)
	writeCaddyMap(w, "{http.request.orig_uri.query}", "moves_query", func() { fmt.Fprintf(w, "\t`~(?i)%s` \"${1}\"\n", ownQuery) })
	writeCaddyMap(w, host+"{http.request.orig_uri.path} {moves_query}", "moves_by_query", func() { r.writeCaddyEntries(w, false) })
	writeCaddyMap(w, host+"{http.request.orig_uri.path}", "moves_by_path", func() { r.writeCaddyEntries(w, true) })
	writeCaddyMap(w, host+"{http.request.orig_uri}", "moves_by_folder", func() {
		for _, p := range r.patterns {
			fmt.Fprintf(w, "\t`~^%s([^?]+)` \"%s${1}%s|\"\n", r.prefix(p), p.to, r.patternMark())
		}
	})
	fmt.Fprintf(w, caddyTail, r.options.Status)
}

// writeCaddyEntries writes the rules that take any query, or the others.
func (r *Rules) writeCaddyEntries(w *bufio.Writer, anyQuery bool) {
	for _, each := range untilInterrupted(r, r.list) {
		if each.anyQuery != anyQuery {
			continue
		}
		for _, spelling := range caddyPaths(each) {
			path := r.hostOf(each.place) + spelling
			if anyQuery && path != "" {
				fmt.Fprintf(w, "\t%s\n", caddyEntry(path, r.mapValue(each)))
			} else if !anyQuery {
				for _, query := range each.queries() {
					fmt.Fprintf(w, "\t%s\n", caddyEntry(path+" "+query, r.mapValue(each)))
				}
			}
		}
	}
}

// caddyPaths returns the paths that a rule takes. A map sees a path with its double slashes and dot segments,
// so the crawled spelling is listed beside the clean one.
func caddyPaths(of *rule) (paths []string) {
	for _, ending := range of.endings() {
		paths = append(paths, of.path+ending)
	}
	crawled, _ := url.PathUnescape(addressOf(of.old).path) // addressOf has escaped it
	if crawled != "" && !slices.Contains(paths, crawled) {
		paths = append(paths, crawled)
	}
	return paths
}

// caddySigns are those that a Caddyfile gives a meaning even within quotes.
const caddySigns = "\"\\{}`"

// caddyEntry returns a line of a map. A key with such signs is written as a regular expression, with escapes.
func caddyEntry(key, value string) string {
	if !strings.ContainsAny(key, caddySigns) {
		return fmt.Sprintf(`"%s" "%s|"`, key, value)
	}
	var expression strings.Builder
	for _, c := range key {
		if c >= utf8.RuneSelf || isAlphanumeric(byte(c)) {
			expression.WriteRune(c)
		} else {
			fmt.Fprintf(&expression, `\x%02x`, c)
		}
	}
	return fmt.Sprintf("`~^%s$` \"%s|\"", expression.String(), strings.ReplaceAll(value, "$", "$$"))
}

func writeCaddyMap(w *bufio.Writer, source, name string, writeEntries func()) {
	fmt.Fprintf(w, "\nmap \"%s\" {%s} {\n", source, name)
	writeEntries()
	fmt.Fprintln(w, "\tdefault \"\"\n}")
}

package redirect

// Caddy's path matchers ignore letter case and take * for a wildcard, so these are maps, which compare
// exactly. Each of three maps gives a value that ends in a bar, or none; a fourth takes the first of them,
// and puts the visitor's query into it.

import (
	"bufio"
	"fmt"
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
	r.drop(unprintable)
	r.drop(func(each *rule) string {
		if !utf8.ValidString(each.path) {
			return "Caddy cannot match a path that is not UTF-8"
		}
		return ""
	})
	var byQuery, byPath, byFolder []string
	for _, each := range r.list {
		for _, path := range []string{r.subject(each), r.subject(each) + "/"} {
			if each.anyQuery && path != "" {
				byPath = append(byPath, caddyEntry(path, r.mapValue(each)))
			} else if !each.anyQuery {
				for _, query := range each.queries() {
					byQuery = append(byQuery, caddyEntry(path+" "+query, r.mapValue(each)))
				}
			}
		}
	}
	for _, p := range r.patterns {
		byFolder = append(byFolder, fmt.Sprintf("`~^%s([^?]+)` \"%s${1}%s|\"", r.prefix(p), p.to, r.patternMark()))
	}
	host := ""
	if r.byHost {
		host = "{http.request.host}"
	}
	fmt.Fprint(w, caddyHead)
	writeCaddyMap(w, host+"{http.request.orig_uri.path} {http.request.orig_uri.query}", "moves_by_query", byQuery)
	writeCaddyMap(w, host+"{http.request.orig_uri.path}", "moves_by_path", byPath)
	writeCaddyMap(w, host+"{http.request.orig_uri}", "moves_by_folder", byFolder)
	fmt.Fprintf(w, caddyTail, r.options.Status)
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

func writeCaddyMap(w *bufio.Writer, source, name string, entries []string) {
	fmt.Fprintf(w, "\nmap \"%s\" {%s} {\n", source, name)
	for _, entry := range entries {
		fmt.Fprintf(w, "\t%s\n", entry)
	}
	fmt.Fprintln(w, "\tdefault \"\"\n}")
}

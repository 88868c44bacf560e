package redirect

// A map finds a rule in constant time, but ignores letter case. So its value lists the rules whose
// keys differ only in case, a line each, and a regular expression picks the one that matches exactly.
// The arrow of a line has a mark if the rule takes its path only with a last slash, or only without.
// A last map puts the visitor's query into the target.

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// nginxToken is about the longest string that nginx reads in its configuration.
const nginxToken = 4000

const nginxHead = `# Redirects from batchdedup. Include this file in the http block, before any other map
# and in place of other map_hash settings, and add to the server block:
#
#     if ($moves_gone) { return 410; }
#     if ($moves_to) { return %[4]d $moves_to; }

map_hash_bucket_size %[1]d;
map_hash_max_size %[2]d;
geo $moves_dollar { default "$"; }
map $uri $moves_path { "~[\x00-\x1f]" ""; "~/$" "%[3]s$uri"; default "%[3]s$uri/"; }
map $uri $moves_slash { "~/$" "/"; default "-"; }
map $args $moves_args { "~*%[5]s" $1; }
map "$moves_slash$moves_path\t$moves_args\n$moves_by_query$moves_by_path" $moves_found {
    "~^(.)(([^\t]*)\t.*)\n(?:.*\n)*?(?:\2|\3) =\1?> (?<moves_target>\S+(?: [?&]\S*)?)\n" $moves_target;
    default $moves_by_folder;
}
map "$moves_found\t$args" $moves_to {
    "~^(\S+) ([?&])(\S*)\t(.+)" "$1$2$4$3";
    "~^(\S+) [?&](\S*)\t" "$1$2";
    "~^(\S+)\t" "$1";
}
map $moves_to $moves_gone { gone 1; }
`

var (
	nginxKey   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`)
	nginxValue = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\n", `\n`, "$", "${moves_dollar}")
)

// mapValue returns what a map of nginx or Caddy gives for a rule: "gone", or the target. A space and a ? or &
// mark where the visitor's query goes.
func (r *Rules) mapValue(of *rule) string {
	if of.isGone() {
		return "gone"
	}
	target := addressOf(of.target)
	value := target.origin + target.requestURI()
	if r.keepsQuery(of) {
		value += " " + target.joiner()
	}
	return value + target.fragment
}

// patternMark is that mark for a pattern's target.
func (r *Rules) patternMark() string {
	if r.options.DropQuery {
		return ""
	}
	return " ?"
}

// An nginxEntry is one of the keys under which a map has a rule.
type nginxEntry struct {
	of    *rule
	query string // after a tab, if the rule does not take any query
}

func nginxEntries(of *rule) []nginxEntry {
	if of.anyQuery {
		return []nginxEntry{{of: of}}
	}
	var entries []nginxEntry
	for _, query := range of.queries() {
		entries = append(entries, nginxEntry{of, "\t" + query})
	}
	return entries
}

func (r *Rules) nginxKey(e nginxEntry) string { return r.subject(e.of) + "/" + e.query }

func (r *Rules) nginxLine(e nginxEntry) string {
	arrow := " => "
	if endings := e.of.endings(); len(endings) == 1 {
		arrow = " =" + cmp.Or(endings[0], "-") + "> "
	}
	return nginxValue.Replace(r.nginxKey(e) + arrow + r.mapValue(e.of) + "\n")
}

// compareEntries is 0 for entries whose keys a map takes for the same.
func (r *Rules) compareEntries(a, b nginxEntry) int {
	return cmp.Or(strings.Compare(r.hostOf(a.of.place), r.hostOf(b.of.place)),
		compareFolded(a.of.path, b.of.path), compareFolded(a.query, b.query))
}

func nginx(r *Rules, w *bufio.Writer) {
	r.drop(unprintable)
	var entries []nginxEntry
	for _, each := range untilInterrupted(r, r.list) {
		entries = append(entries, nginxEntries(each)...)
	}
	slices.SortStableFunc(entries, r.compareEntries)
	tooLong := map[*rule]string{}
	longest, length := 0, 0
	for i, e := range untilInterrupted(r, entries) {
		if i > 0 && r.compareEntries(entries[i-1], e) != 0 {
			length = 0
		}
		if line := r.nginxLine(e); length+len(line) > nginxToken {
			tooLong[e.of] = "it is too long for nginx"
		} else {
			length += len(line)
			longest = max(longest, len(r.nginxKey(e)))
		}
	}
	r.drop(func(each *rule) string { return tooLong[each] })
	entries = slices.DeleteFunc(entries, func(e nginxEntry) bool { return e.of.isLeftOut })
	host := ""
	if r.byHost {
		host = "$host"
	}
	// A bucket has room for eight keys, and there are four buckets for each, so that none overflows.
	bucketSize := 8 * (longest + 32)
	buckets := max(2048, 4*len(entries))
	fmt.Fprintf(w, nginxHead, bucketSize, buckets, host, r.options.Status, ownQuery)
	r.writeMap(w, `"$moves_path\t$moves_args" $moves_by_query`, entries, false)
	r.writeMap(w, "$moves_path $moves_by_path", entries, true)
	// The rest of the path is taken from the request as it was sent, so that it stays escaped.
	fmt.Fprintf(w, "\nmap \"%s$request_uri\" $moves_by_folder {\n", host)
	for _, p := range r.patterns {
		fmt.Fprintf(w, "    \"~^%s([^?\\s]+)\" \"%s$1%s\";\n", r.prefix(p), p.to, r.patternMark())
	}
	fmt.Fprintln(w, "}")
}

// writeMap writes the sorted entries of the rules that take any query, or of the others.
func (r *Rules) writeMap(w *bufio.Writer, variables string, entries []nginxEntry, anyQuery bool) {
	fmt.Fprintf(w, "\nmap %s {\n", variables)
	lines := ""
	for i, e := range untilInterrupted(r, entries) {
		if e.of.anyQuery != anyQuery {
			continue
		}
		lines += r.nginxLine(e)
		if i+1 == len(entries) || r.compareEntries(e, entries[i+1]) != 0 {
			fmt.Fprintf(w, "    \"%s\" \"%s\";\n", nginxKey.Replace(r.nginxKey(e)), lines)
			lines = ""
		}
	}
	fmt.Fprintln(w, "}")
}

// compareFolded compares two texts as if their ASCII letters were in lower case.
func compareFolded(a, b string) int {
	lower := func(c byte) byte {
		if 'A' <= c && c <= 'Z' {
			return c + 'a' - 'A'
		}
		return c
	}
	for i := range min(len(a), len(b)) {
		if order := cmp.Compare(lower(a[i]), lower(b[i])); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

package redirect

// A map finds a rule in constant time, but ignores letter case. So its value lists the rules whose
// keys differ only in case, a line each, and a regular expression picks the one that matches exactly.
// A last map puts the visitor's query into the target.

import (
	"bufio"
	"fmt"
	"maps"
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
map "$moves_path\t$args\n$moves_by_query$moves_by_path" $moves_found {
    "~^(([^\t]*)\t.*)\n(?:.*\n)*?(?:\1|\2) => (?<moves_target>\S+(?: [?&]\S*)?)\n" $moves_target;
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

func nginx(r *Rules, w *bufio.Writer) {
	byPath := map[string]string{}
	byQuery := map[string]string{}
	r.drop(unprintable)
	longest := 0
	r.drop(func(each *rule) string {
		table := byPath
		keys := []string{r.subject(each) + "/"}
		if !each.anyQuery {
			table = byQuery
			keys = each.queries()
			for i, query := range keys {
				keys[i] = r.subject(each) + "/\t" + query
			}
		}
		for _, key := range keys {
			lines := table[lowerASCII(key)] + nginxValue.Replace(key+" => "+r.mapValue(each)+"\n")
			if len(lines) > nginxToken {
				return "it is too long for nginx"
			}
			table[lowerASCII(key)] = lines
			longest = max(longest, len(key))
		}
		return ""
	})
	host := ""
	if r.byHost {
		host = "$host"
	}
	// A bucket has room for eight keys, and there are four buckets for each, so that none overflows.
	bucketSize := 8 * (longest + 32)
	buckets := max(2048, 4*len(byPath), 4*len(byQuery))
	fmt.Fprintf(w, nginxHead, bucketSize, buckets, host, r.options.Status)
	writeMap(w, `"$moves_path\t$args" $moves_by_query`, byQuery)
	writeMap(w, "$moves_path $moves_by_path", byPath)
	// The rest of the path is taken from the request as it was sent, so that it stays escaped.
	fmt.Fprintf(w, "\nmap \"%s$request_uri\" $moves_by_folder {\n", host)
	for _, p := range r.patterns {
		fmt.Fprintf(w, "    \"~^%s([^?\\s]+)\" \"%s$1%s\";\n", r.prefix(p), p.to, r.patternMark())
	}
	fmt.Fprintln(w, "}")
}

func writeMap(w *bufio.Writer, variables string, table map[string]string) {
	fmt.Fprintf(w, "\nmap %s {\n", variables)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		fmt.Fprintf(w, "    \"%s\" \"%s\";\n", nginxKey.Replace(key), table[key])
	}
	fmt.Fprintln(w, "}")
}

func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

package redirect

// A map finds a rule in constant time, but ignores letter case. So its value lists the rules whose
// keys differ only in case, a line each, and a regular expression picks the one that matches exactly.

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/weburl"
)

// nginxToken is about the longest string that nginx reads in its configuration.
const nginxToken = 4000

const nginxHead = `# Redirects from batchdedup. Include this file in the http block, before any other map
# and in place of other map_hash settings, and add to the server block:
#
#     if ($moves_gone) { return 410; }
#     if ($moves_to) { return 301 $moves_to; }

map_hash_bucket_size %d;
map_hash_max_size %d;
geo $moves_dollar { default "$"; }
map $uri $moves_path { "~[\x00-\x1f]" ""; "~/$" "%[3]s$uri"; default "%[3]s$uri/"; }
map "$moves_path\t$args\n$moves_by_query$moves_by_path" $moves_to {
    "~^(([^\t]*)\t.*)\n(?:.*\n)*?(?:\1|\2) => (?<moves_target>\S+)\n" $moves_target;
}
map $moves_to $moves_gone { gone 1; }
`

var (
	nginxKey   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`)
	nginxValue = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\n", `\n`, "$", "${moves_dollar}")
)

func nginx(r *Rules, w *bufio.Writer) {
	byPath, byQuery := map[string]string{}, map[string]string{}
	r.drop(unprintable)
	longest := 0
	r.drop(func(each *rule) string {
		table, keys := byPath, []string{r.subject(each) + "/"}
		if !each.anyQuery {
			table, keys = byQuery, each.queries()
			for i, query := range keys {
				keys[i] = r.subject(each) + "/\t" + query
			}
		}
		for _, key := range keys {
			lines := table[lowerASCII(key)] + nginxValue.Replace(key+" => "+cmp.Or(weburl.Escape(each.target), "gone")+"\n")
			if len(lines) > nginxToken {
				return "it is too long for nginx"
			}
			table[lowerASCII(key)], longest = lines, max(longest, len(key))
		}
		return ""
	})
	host := ""
	if r.byHost {
		host = "$host"
	}
	// A bucket has room for eight keys, and there are four buckets for each, so that none overflows.
	fmt.Fprintf(w, nginxHead, 8*(longest+32), max(2048, 4*max(len(byPath), len(byQuery))), host)
	writeMap(w, `"$moves_path\t$args" $moves_by_query`, byQuery)
	writeMap(w, "$moves_path $moves_by_path", byPath)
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

package redirect

// These are rules of the URL Rewrite module, as a rewrite map would ignore letter case. A rule's match sees the
// unescaped path without its first slash.

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
)

// maxWebConfig is the size past which IIS refuses a web.config, unless the registry says otherwise.
const maxWebConfig = 250 << 10

var iisRedirectTypes = map[int]string{
	http.StatusMovedPermanently: "Permanent", http.StatusFound: "Found", http.StatusTemporaryRedirect: "Temporary",
}

const (
	iisHead = xml.Header + "<configuration>\n <system.webServer>\n  <rewrite>\n   <rules>\n"
	iisTail = "   </rules>\n  </rewrite>\n </system.webServer>\n</configuration>\n"
)

type iisRule struct {
	XMLName        xml.Name       `xml:"rule"`
	Name           string         `xml:"name,attr"`
	StopProcessing bool           `xml:"stopProcessing,attr"`
	Match          iisMatch       `xml:"match"`
	Conditions     []iisCondition `xml:"conditions>add"`
	Action         iisAction      `xml:"action"`
}

type iisMatch struct {
	URL        string `xml:"url,attr"`
	IgnoreCase bool   `xml:"ignoreCase,attr"`
}

type iisCondition struct {
	Input      string `xml:"input,attr"`
	Pattern    string `xml:"pattern,attr"`
	IgnoreCase bool   `xml:"ignoreCase,attr"`
}

type iisAction struct {
	Type              string `xml:"type,attr"`
	URL               string `xml:"url,attr,omitempty"`
	RedirectType      string `xml:"redirectType,attr,omitempty"`
	AppendQueryString *bool  `xml:"appendQueryString,attr"`
	StatusCode        int    `xml:"statusCode,attr,omitempty"`
	StatusReason      string `xml:"statusReason,attr,omitempty"`
	StatusDescription string `xml:"statusDescription,attr,omitempty"`
}

func iis(r *Rules, w *bufio.Writer) {
	r.drop(unprintable)
	r.drop(func(each *rule) string {
		if !utf8.ValidString(each.path) {
			return "IIS cannot match a path that is not UTF-8"
		}
		return ""
	})
	r.sortSpecificFirst()
	size, _ := w.WriteString(iisHead)
	add := func(host, match string, action iisAction, conditions ...iisCondition) {
		if r.byHost {
			conditions = append(conditions, iisCondition{"{SERVER_NAME}", "^" + regexp.QuoteMeta(host) + "$", true})
		}
		r.written++
		next := iisRule{Name: fmt.Sprint("moves ", r.written), StopProcessing: true, Match: iisMatch{URL: match}, Conditions: conditions, Action: action}
		text, _ := xml.MarshalIndent(next, "    ", " ") // it is only strings and numbers
		fmt.Fprintf(w, "%s\n", text)
		size += len(text) + 1
	}
	redirect := iisAction{Type: "Redirect", RedirectType: iisRedirectTypes[r.options.Status]}
	for _, each := range untilInterrupted(r, r.list) {
		action := redirect
		action.URL = weburl.Escape(each.target) // which escapes the braces that would name a variable
		action.AppendQueryString = new(r.keepsQuery(each))
		if each.isGone() {
			action = iisAction{Type: "CustomResponse", StatusCode: http.StatusGone, StatusReason: "Gone",
				StatusDescription: "Gone"}
		}
		var conditions []iisCondition
		if !each.anyQuery {
			queries := each.queries()
			for i, query := range queries {
				queries[i] = regexp.QuoteMeta(query)
			}
			conditions = append(conditions,
				iisCondition{Input: "{QUERY_STRING}", Pattern: leadingTracking + "(" + strings.Join(queries, "|") + ")" + trailingTracking})
		}
		ending := "/?"
		if each.isForSlash {
			ending = each.endings()[0]
		}
		add(each.host, "^"+regexp.QuoteMeta(strings.TrimPrefix(each.path, "/"))+ending+"$", action, conditions...)
	}
	for _, p := range r.patterns {
		action := redirect
		action.URL = p.to + "{R:1}"
		action.AppendQueryString = new(!r.options.DropQuery)
		add(p.host, "^"+regexp.QuoteMeta(p.from[1:])+"(.+)", action)
	}
	fmt.Fprint(w, iisTail)
	if size+len(iisTail) > maxWebConfig {
		r.warn("the rules take %d KB, and IIS reads at most 250 KB of a web.config unless MaxWebConfigFileSizeInKB is raised; "+
			"--patterns may make them fewer", size>>10)
	}
}

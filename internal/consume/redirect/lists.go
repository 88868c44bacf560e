package redirect

// These formats have a line for each rule.

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
)

// netlifyText escapes what Netlify would take for a placeholder or a splat.
var netlifyText = strings.NewReplacer("/:", "/%3A", "=:", "=%3A", "*", "%2A")

// netlify writes a _redirects file. The first rule that matches counts.
func netlify(r *Rules, w *bufio.Writer) {
	r.sortSpecificFirst()
	origin := func(host string) string {
		if r.byHost {
			return "https://" + host
		}
		return ""
	}
	for _, each := range untilInterrupted(r, r.list) {
		from := origin(each.host) + cmp.Or(addressOf(each.old).path, "/")
		status := strconv.Itoa(r.status(each))
		if each.query != "" {
			from += " " + strings.NewReplacer("+", "%20", "&", " ").Replace(each.query)
			status += "!" // else a file at the path is served, whatever the query
		}
		fmt.Fprintln(w, netlifyText.Replace(from+" "+cmp.Or(weburl.Escape(each.target), "/404.html")), status)
	}
	for _, p := range r.patterns {
		fmt.Fprintf(w, "%s%s* %s:splat %d\n", origin(p.host), p.from, p.to, r.options.Status)
	}
}

// csvWriter returns a function that writes a row. It needs no guard against formulas: every cell is a number,
// or starts with a scheme, a host, / or ^.
func (r *Rules) csvWriter(w *bufio.Writer) func(cells ...string) {
	out := csv.NewWriter(w) // it takes w for its own buffer, so flushing w is enough
	return func(cells ...string) {
		r.written++
		_ = out.Write(cells) // w keeps the error
	}
}

func table(r *Rules, w *bufio.Writer) {
	row := r.csvWriter(w)
	row("old_url", "new_url", "status")
	for _, each := range untilInterrupted(r, r.list) {
		row(each.old, each.target, strconv.Itoa(r.status(each)))
	}
}

// cloudflare writes a list of Bulk Redirects. It has no header, and its columns are source, target, status,
// preserve query string, include subdomains, subpath matching and preserve path suffix.
func cloudflare(r *Rules, w *bufio.Writer) {
	r.drop(func(each *rule) string {
		switch {
		case each.isGone():
			return "Cloudflare's Bulk Redirects cannot answer 410"
		case !isAlphanumeric(each.host[0]):
			return "its host is no domain"
		}
		return ""
	})
	row := r.csvWriter(w)
	status := strconv.Itoa(r.options.Status)
	for _, each := range untilInterrupted(r, r.list) {
		// Preserving the visitor's query replaces the target's own.
		preserves := r.keepsQuery(each) && addressOf(each.target).query == ""
		row(each.host+cmp.Or(addressOf(each.old).path, "/"), weburl.Escape(each.target), status,
			strconv.FormatBool(preserves), "false", "false", "false")
	}
	for _, p := range r.patterns {
		row(p.host+p.from, p.to, status, strconv.FormatBool(!r.options.DropQuery), "false", "true", "true")
	}
}

// wordPress writes what the Redirection plugin imports. Without the column regex it would guess that from the signs in a URL.
func wordPress(r *Rules, w *bufio.Writer) {
	const maxLine = 5000 // that the plugin reads
	r.drop(func(each *rule) string {
		if len(weburl.Escape(each.old+each.target)) > maxLine {
			return "it is too long for the Redirection plugin"
		}
		return ""
	})
	r.sortSpecificFirst()
	row := r.csvWriter(w)
	row("source", "target", "regex", "code")
	for _, each := range untilInterrupted(r, r.list) {
		row(addressOf(each.old).requestURI(), weburl.Escape(each.target), "0", strconv.Itoa(r.status(each)))
	}
	for _, p := range r.patterns {
		row("^"+regexp.QuoteMeta(p.from)+"(.+)", p.to+"$1", "1", strconv.Itoa(r.options.Status))
	}
}

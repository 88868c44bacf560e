package redirect

// Servers differ in which requests a rule takes. A model says how, and every rule is tried on it against each live
// page, each URL that is still in review, and the place where each rule's visitor lands. A rule that would take one of
// those is narrowed if the server has a way to, and otherwise left out.

import (
	"slices"
	"strings"
)

// A model is how a server matches a request. The zero value compares the host, the path and the whole query exactly.
type model struct {
	ignoresCase  bool // of the path
	ignoresHost  bool
	ignoresSlash bool // at the end of the path, which the server adds or removes by itself
	// ignoresUnnamed says that a rule takes a request that has the parameters that it names, whatever others it has.
	ignoresUnnamed bool
	canSpare       bool // a rule can name parameters that a request must lack
	noQueries      bool // a rule cannot name any
	passesQuery    bool // the visitor's parameters always go on to the target
}

var (
	nextJSModel = model{ignoresCase: true, ignoresSlash: true, ignoresUnnamed: true, canSpare: true, passesQuery: true}
	vercelModel = model{ignoresUnnamed: true, canSpare: true, passesQuery: true}
	// Netlify may be stricter about parameters than this, in which case fewer requests are taken, and no harm is done.
	netlifyModel    = model{ignoresSlash: true, ignoresUnnamed: true, passesQuery: true}
	cloudflareModel = model{ignoresUnnamed: true, noQueries: true}
	wordPressModel  = model{ignoresCase: true, ignoresHost: true, ignoresSlash: true}
)

// maxConditions is how many parameters a rule of Vercel may require, or forbid.
const maxConditions = 16

func parametersOf(query string) []string {
	if query == "" {
		return nil
	}
	return strings.Split(query, "&")
}

func nameOf(parameter string) string {
	name, _, _ := strings.Cut(parameter, "=")
	return name
}

func hasParameter(parameters []string, name string) bool {
	return slices.ContainsFunc(parameters, func(parameter string) bool { return nameOf(parameter) == name })
}

// cannotName says why the server cannot match a query, or returns "".
func (m model) cannotName(query string) string {
	parameters := parametersOf(query)
	switch {
	case m.noQueries && query != "":
		return "this server's rules cannot match a query"
	case !m.ignoresUnnamed:
		return ""
	case len(parameters) >= maxConditions:
		return "it has too many parameters for this server"
	}
	for i, parameter := range parameters {
		if strings.HasSuffix(parameter, "=") || hasParameter(parameters[:i], nameOf(parameter)) {
			return "this server's rules cannot match a parameter that is empty or repeated"
		}
	}
	return ""
}

// noteQuery lets takers find a rule by the first of its parameters, the first two, and so on.
func (b *builder) noteQuery(p place) {
	for end := range len(p.query) {
		if b.ignoresUnnamed && p.query[end] == '&' {
			b.queryStarts[place{p.host, p.path, p.query[:end]}] = true
		}
	}
}

// takers returns the rules that would take a request for a URL, which is at a place. The most specific come first.
func (b *builder) takers(url string, p place) (found []*rule) {
	parameters := parametersOf(p.query)
	try := func(query string) {
		each := b.rules[place{p.host, p.path, query}]
		if each != nil && each.takesSpelling(url) && (query == p.query || each.takesOthers(b.model, parameters)) {
			found = append(found, each)
		}
	}
	var extend func(start string, rest []string)
	extend = func(start string, rest []string) {
		for i, parameter := range rest {
			query := start + parameter
			if b.queryStarts[place{p.host, p.path, query}] {
				extend(query+"&", rest[i+1:])
			}
			try(query)
		}
	}
	if b.ignoresUnnamed {
		extend("", parameters)
	} else if p.query != "" {
		try(p.query)
	}
	try("")
	return found
}

// takesOthers reports whether a rule takes a request that has its own parameters and more.
func (r *rule) takesOthers(m model, parameters []string) bool {
	if !m.ignoresUnnamed {
		return r.anyQuery
	}
	return r.spares == nil || !slices.ContainsFunc(parameters, func(parameter string) bool {
		return !strings.HasSuffix(parameter, "=") && slices.Contains(*r.spares, nameOf(parameter))
	})
}

// spare makes sure that no rule takes a URL, which is described as what.
func (b *builder) spare(url string, p place, what string) {
	for _, taker := range b.takers(url, p) {
		if taker.place == p || !b.narrow(taker, p) {
			b.remove(taker, "it would hide "+what+" "+url)
		}
	}
}

// narrow keeps a rule from taking a place that has more parameters, and reports whether the server can.
func (b *builder) narrow(r *rule, spared place) bool {
	r.anyQuery = false
	if !b.ignoresUnnamed {
		return true
	}
	own := parametersOf(r.query)
	for _, parameter := range parametersOf(spared.query) {
		if !b.canSpare || strings.HasSuffix(parameter, "=") || hasParameter(own, nameOf(parameter)) {
			continue
		}
		if r.spares == nil {
			r.spares = new([]string)
		}
		*r.spares = append(*r.spares, nameOf(parameter))
		return len(*r.spares) <= maxConditions
	}
	return false
}

// landsOnRule reports whether the visitor's own parameters, which the server passes on, lead to a rule again.
func (b *builder) landsOnRule(r *rule) bool {
	if !b.passesQuery || r.isGone() || r.query == "" {
		return false
	}
	landing := b.placeOf(r.target)
	own := parametersOf(landing.query)
	parameters := slices.DeleteFunc(parametersOf(r.query), func(parameter string) bool { return hasParameter(own, nameOf(parameter)) })
	parameters = append(parameters, own...)
	slices.Sort(parameters)
	landing.query = strings.Join(parameters, "&")
	return len(b.takers(r.target, landing)) > 0
}

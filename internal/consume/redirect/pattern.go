package redirect

// A folder has moved whole if every listed URL below it has gone to the same rest of its path below one other
// folder. One pattern then stands for their rules, unless a live page, or any rule's target, is in or below it.

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
)

// minPattern is the fewest rules that a pattern replaces.
const minPattern = 2

// A pattern sends all below one folder to the same path below another.
type pattern struct {
	host string
	from string // a path with a last slash
	to   string // a URL with a last slash
}

// plainFolder matches what needs no escaping in any format, apart from its dots in a regular expression.
var plainFolder = regexp.MustCompile(`^(https?://[\w.-]+(:\d+)?)?(/[\w.~-]+)*/$`)

// A folderMove is what the rules below a folder have in common.
type folderMove struct {
	pattern
	rules    int
	disagree bool
}

func (b *builder) findPatterns(ctx context.Context) error {
	if !b.options.Patterns {
		return nil
	}
	moved := map[string]*folderMove{} // by the folder's path, on any host
	err := forEach(ctx, b.list, func(each *rule) {
		old, target := addressOf(each.old), address{}
		if !each.isGone() {
			target = addressOf(each.target)
		}
		for _, folder := range each.parents() {
			p := each.patternFor(folder.path, old, target)
			if moved[folder.path] == nil {
				moved[folder.path] = &folderMove{pattern: p}
			}
			m := moved[folder.path]
			m.rules++
			m.disagree = m.disagree || p.to == "" || p != m.pattern
		}
	})
	ruleOut := func(p place) {
		for _, folder := range append(p.parents(), p) {
			if m := moved[folder.path]; m != nil {
				m.disagree = true
			}
		}
	}
	for _, each := range b.unruled {
		ruleOut(each.place)
	}
	err = cmp.Or(err, forEach(ctx, b.list, func(each *rule) {
		if each.isGone() {
			ruleOut(each.place)
		} else {
			ruleOut(b.placeOf(each.target))
		}
	}))
	if err != nil {
		return err
	}
	listed := map[pattern]bool{}
	b.list = slices.DeleteFunc(b.list, func(each *rule) bool {
		for _, folder := range slices.Backward(each.parents()) { // the widest first
			m := moved[folder.path]
			if m.disagree || m.rules < minPattern || b.occupied[place{path: folder.path}] {
				continue
			}
			if !listed[m.pattern] {
				listed[m.pattern] = true
				b.patterns = append(b.patterns, m.pattern)
			}
			return true
		}
		return false
	})
	return nil
}

// patternFor returns the pattern for a folder above the rule that would do what the rule does, or a zero one.
func (r *rule) patternFor(folder string, old, target address) pattern {
	if folder == "" || r.isGone() || !r.anyQuery || r.isForSlash {
		return pattern{}
	}
	length := min(len(folder)+1, len(old.path))
	from := old.path[:length]
	to, hasRest := strings.CutSuffix(target.origin+target.path, old.path[length:])
	isWhole := hasRest && strings.EqualFold(from, folder+"/") && target.query == "" && target.fragment == ""
	if !isWhole || !plainFolder.MatchString(from) || !plainFolder.MatchString(to) {
		return pattern{}
	}
	return pattern{host: r.host, from: from, to: to}
}

// prefix returns a regular expression for what a request's host, if that matters, and path start with.
func (r *Rules) prefix(p pattern) string {
	return regexp.QuoteMeta(r.hostOf(place{host: p.host}) + p.from)
}

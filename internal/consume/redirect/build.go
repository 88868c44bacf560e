package redirect

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/moves"
)

// liveURLs calls each for the URLs that answer in the new crawl.
type liveURLs func(each func(url string)) error

// A builder holds what it takes to make the rules of a site agree with each other, and with its live pages.
type builder struct {
	*Rules
	rules   map[place]*rule
	unruled []place           // listed URLs that get no rule
	hosts   map[string]string // the first host on which each path has a rule
	// folders has all places above the rules, with the URL of the page there if it is live.
	folders map[place]string
	// occupied has those folders in or below which a page is live.
	occupied map[place]bool
	// crawledHost is the one with most pages in the new crawl.
	crawledHost string
}

func (r *Rules) build(all []moves.Move, live liveURLs) error {
	b := builder{
		Rules: r, rules: map[place]*rule{}, hosts: map[string]string{}, folders: map[place]string{}, occupied: map[place]bool{},
	}
	if err := b.findCrawledHost(all, live); err != nil {
		return err
	}
	for _, m := range all {
		b.add(m)
	}
	if err := live(func(url string) { b.addLive(b.retarget(url)) }); err != nil {
		return err
	}
	sorted := slices.SortedFunc(maps.Values(b.rules), func(x, y *rule) int { return cmp.Compare(x.old, y.old) })
	for _, each := range sorted {
		if each.isGone() && r.options.GoneTo == Parent {
			each.target = b.liveParent(each.place)
		}
	}
	for _, each := range sorted {
		if err := b.finish(each); err != nil {
			return err
		}
	}
	if r.options.Patterns {
		b.findPatterns()
	}
	return nil
}

var stagingHost = regexp.MustCompile(`^(localhost$|127\.)|(^|[.-])(staging|stage|dev|test|preview|uat)\d*[.-]`)

func (b *builder) findCrawledHost(all []moves.Move, live liveURLs) error {
	if len(all) == 0 {
		return nil
	}
	pages := map[string]int{}
	err := live(func(url string) { pages[addressOf(url).origin]++ })
	byHost := map[string]int{}
	for origin, count := range pages {
		byHost[b.placeOf(origin).host] += count
	}
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		if byHost[host] > byHost[b.crawledHost] {
			b.crawledHost = host
		}
	}
	if b.options.Target != "" && len(byHost) > 1 {
		b.warn("the new crawl has %d hosts; --target replaces only %s, which has most pages", len(byHost), b.crawledHost)
	}
	if b.options.Target == "" && stagingHost.MatchString(b.crawledHost) && b.placeOf(all[0].Old).host != b.crawledHost {
		b.warn("the rules point to %s; if that is a staging host, name the real one with --target", b.crawledHost)
	}
	return err
}

// retarget moves a URL of the crawled host to the site of --target.
func (b *builder) retarget(url string) string {
	if b.options.Target == "" || b.placeOf(url).host != b.crawledHost {
		return url
	}
	a := addressOf(url)
	return strings.TrimSuffix(b.options.Target, "/") + a.requestURI() + a.fragment
}

func (b *builder) add(m moves.Move) {
	next := &rule{place: b.placeOf(m.Old), old: m.Old}
	next.anyQuery = next.query == ""
	if m.Verdict == moves.Moved {
		next.target = b.retarget(m.New)
	}
	switch earlier := b.rules[next.place]; {
	case m.Verdict == moves.Review:
		b.Review++
		b.unruled = append(b.unruled, next.place)
	case earlier != nil:
		b.leaveOut(next, "a server cannot tell it from "+earlier.old)
		b.unruled = append(b.unruled, next.place)
	default:
		b.rules[next.place] = next
		b.hosts[next.path] = cmp.Or(b.hosts[next.path], next.host)
		if b.options.Patterns || b.options.GoneTo == Parent {
			for _, folder := range next.parents() {
				b.folders[place{path: folder.path}] = ""
			}
		}
	}
}

// noteHost has the rules tell hosts apart if a place has the path of a rule on another host.
func (b *builder) noteHost(p place) {
	b.byHost = b.byHost || cmp.Or(b.hosts[p.path], p.host) != p.host
}

func (b *builder) addLive(url string) {
	p := b.placeOf(url)
	b.noteHost(p)
	if hiding := b.rules[p]; hiding != nil {
		b.leaveOut(hiding, "it would hide the live page "+url)
		delete(b.rules, p)
	} else if bare := b.rules[p.bare()]; bare != nil {
		bare.anyQuery = false
	}
	if len(b.folders) == 0 {
		return
	}
	for _, folder := range append(p.parents(), p) {
		if _, isAboveRule := b.folders[place{path: folder.path}]; isAboveRule {
			b.occupied[place{path: folder.path}] = true // on any host, as the rules may not tell them apart
		}
	}
	if name := path.Base(p.path); strings.TrimSuffix(name, path.Ext(name)) == "index" && p.query == "" {
		p = p.parents()[0]
	}
	if _, isAboveRule := b.folders[place{path: p.path}]; isAboveRule && p.query == "" {
		b.folders[p] = cmp.Or(b.folders[p], url)
	}
}

// liveParent returns the URL of the nearest live folder above a place, on its own host or else on the new site's.
func (b *builder) liveParent(p place) string {
	newHost := b.crawledHost
	if b.options.Target != "" {
		newHost = b.placeOf(b.options.Target).host
	}
	for _, host := range []string{p.host, newHost} {
		for _, folder := range p.parents() {
			if url := b.folders[place{host: host, path: folder.path}]; url != "" {
				return url
			}
		}
	}
	return ""
}

// finish leads a rule to its last target, and lists it if it has something to say.
func (b *builder) finish(each *rule) error {
	hadTarget := !each.isGone()
	if err := b.shorten(each, len(b.rules)); err != nil {
		return err
	}
	b.noteHost(each.place)
	switch {
	case !each.isGone():
		b.noteHost(b.placeOf(each.target))
	case !b.options.Gone:
		if hadTarget {
			b.leaveOut(each, "its target is gone")
		}
		b.unruled = append(b.unruled, each.place)
		return nil
	}
	b.list = append(b.list, each)
	return nil
}

// shorten leads a rule, and all on its way, straight to the end of their chain.
func (b *builder) shorten(r *rule, hops int) error {
	if r.isGone() {
		return nil
	}
	to := b.placeOf(r.target)
	next := b.rules[to]
	if bare := b.rules[to.bare()]; next == nil && bare != nil && bare.anyQuery {
		next = bare
	}
	if next == nil {
		return nil
	}
	if hops == 0 {
		return corpus.BadInputf("the redirect from %s to %s is part of a loop; in review.csv, give one of its URLs a live target",
			r.old, r.target)
	}
	err := b.shorten(next, hops-1)
	r.target = next.target
	return err
}

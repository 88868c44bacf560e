package redirect

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/moves"
)

// A builder holds what it takes to make the rules of a site agree with each other, and with its live pages.
type builder struct {
	*Rules
	all         []*rule // one for each listed URL
	bytes       int64   // that they take, or would
	rules       map[place]*rule
	queryStarts map[place]bool
	firstHosts  map[string]string // the first host on which each path has a rule, if there are several hosts
	typed       map[place]string  // the targets of review.csv, with the live URL of each that has one
	// folders has all places above the rules, with the URL of the page there if it is live.
	folders map[place]string
	// occupied has those folders in or below which a page is live.
	occupied map[place]bool
	slashes  int // rules that are left to the server
}

func (r *Rules) build(ctx context.Context) error {
	b := builder{
		Rules: r, rules: map[place]*rule{}, queryStarts: map[place]bool{}, firstHosts: map[string]string{},
		typed: map[place]string{}, folders: map[place]string{}, occupied: map[place]bool{},
	}
	for _, step := range []func(context.Context) error{
		b.readMoves, b.findHosts, b.readNewHosts, b.checkMemory, b.placeRules, b.sparePages, b.aimRules, b.listRules, b.findPatterns,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// forEach calls do for some rules, until the context ends.
func forEach(ctx context.Context, rules []*rule, do func(*rule)) error {
	for _, each := range rules {
		if err := ctx.Err(); err != nil {
			return err
		}
		do(each)
	}
	return nil
}

func (b *builder) readMoves(ctx context.Context) error {
	return b.source.Moves(ctx, func(message string) { b.warn("%s", message) }, b.hold)
}

// readNewHosts adds the pages that have kept their paths, but on another host.
func (b *builder) readNewHosts(ctx context.Context) error {
	return b.source.Stayed(ctx, func(old, now string) {
		if b.hasNewHost(old, now) {
			b.hold(moves.Move{Old: old, Verdict: moves.Moved, New: now})
		}
	})
}

func (r *Rules) hasNewHost(old, now string) bool {
	return old != now && hostname(hostAndPort(old)) != hostname(hostAndPort(r.retarget(now)))
}

// hold keeps a move while there is room. Past that it only counts, so that the refusal can say how much is needed.
func (b *builder) hold(m moves.Move) {
	const ruleBytes = 260 // of a rule and its entries in tables
	b.bytes += int64(ruleBytes + len(m.Old) + len(m.New))
	if b.options.Target != "" || b.options.Patterns || b.options.GoneTo != "" {
		b.bytes += int64(len(m.Old)) // for a new target, or a folder
	}
	if b.isFull() {
		return
	}
	next := &rule{old: m.Old, isInReview: m.Verdict == moves.Review, isLeftOut: m.Verdict == moves.Leave}
	if m.Verdict == moves.Moved {
		next.target = m.New
		next.isTyped = m.Corrected
	}
	b.all = append(b.all, next)
}

func (b *builder) isFull() bool { return b.options.HeapLimit > 0 && b.bytes > b.options.HeapLimit }

func (b *builder) checkMemory(context.Context) error {
	if !b.isFull() {
		return nil
	}
	const besideHeap = 64 // MiB
	return corpus.BadInputf("the rules are held in memory, as a server holds them; give --memory %dMiB or more", b.bytes>>20*5/4+besideHeap)
}

func (b *builder) placeRules(ctx context.Context) error {
	err := forEach(ctx, b.all, b.add)
	slices.SortStableFunc(b.all, func(x, y *rule) int { return cmp.Compare(x.old, y.old) })
	if b.slashes > 0 {
		b.warn("%d URLs have only gained or lost a last slash; they get no rule, as this server sees to that itself", b.slashes)
	}
	return err
}

func (b *builder) add(next *rule) {
	next.place = b.placeOf(next.old)
	next.anyQuery = next.query == ""
	if next.isInReview {
		b.Review++
	}
	if next.isInReview || next.isLeftOut {
		b.unruled = append(b.unruled, next)
		return
	}
	if next.isTyped {
		next.target = b.hosts.typedTarget(next.target)
	}
	isStaged := !next.isGone() && !next.isTyped && b.mayBeStaging(next.target)
	if !next.isGone() {
		next.target = b.retarget(next.target)
	}
	old, _ := weburl.Parse(next.old)
	target, _ := weburl.Parse(next.target)
	old.Host, target.Host = hostname(old.Host), hostname(target.Host)
	next.isForSlash = old == target && old.Path != "" && weburl.EndsInSlash(next.old) != weburl.EndsInSlash(next.target)
	switch earlier := b.rules[next.place]; {
	case old == target && !next.isForSlash && !next.isTyped: // only the staging host made it seem to move
		b.unruled = append(b.unruled, next)
	case next.isForSlash && b.ignoresSlash:
		b.slashes++
		b.unruled = append(b.unruled, next)
	case next.isGone() && !b.options.Gone && b.options.GoneTo == "":
		b.index(next) // for the chains that lead here
	case old.Route != "":
		b.leaveOut(next, "a browser does not send what follows #, so only a script of the page can redirect it")
	case isStaged:
		b.leaveOut(next, "its target is on "+target.Host+", which may be a staging host; give it a target in review.csv")
	case b.ignoresHost && !b.hosts.isMain(next.old):
		b.leaveOut(next, "it is on another host, and this server's rules cannot tell hosts apart")
	case b.cannotName(next.query) != "":
		b.leaveOut(next, b.cannotName(next.query))
	case earlier != nil && !earlier.isGone():
		b.leaveOut(next, "a server cannot tell it from "+earlier.old)
	default:
		b.index(next)
	}
}

// index enters a rule in the tables. One that redirects takes the place of a 410 that a server cannot tell it from.
func (b *builder) index(r *rule) {
	if earlier := b.rules[r.place]; earlier != nil && r.isGone() {
		b.unruled = append(b.unruled, r)
		return
	} else if earlier != nil {
		b.unruled = append(b.unruled, earlier)
	}
	b.rules[r.place] = r
	b.noteQuery(r.place)
	if r.isTyped {
		b.typed[b.placeOf(r.target)] = ""
	}
	if len(b.hosts.old) > 1 || len(b.hosts.live) > 1 || b.options.Target != "" || b.hosts.mainOld != b.hosts.mainNew {
		b.firstHosts[r.path] = cmp.Or(b.firstHosts[r.path], r.host)
	}
	if b.options.Patterns || b.options.GoneTo == Parent {
		for _, folder := range r.parents() {
			b.folders[place{path: folder.path}] = ""
		}
	}
}

// isWritten reports whether a rule is in the tables, and has something to say.
func (b *builder) isWritten(r *rule) bool {
	return b.rules[r.place] == r && (!r.isGone() || b.options.Gone)
}

func (b *builder) remove(r *rule, why string) {
	if b.isWritten(r) {
		b.leaveOut(r, why)
	} else {
		r.isLeftOut = true
		b.unruled = append(b.unruled, r)
	}
	delete(b.rules, r.place)
}

// noteHost has the rules tell hosts apart if a place has the path of a rule on another host.
func (b *builder) noteHost(p place) {
	b.byHost = b.byHost || cmp.Or(b.firstHosts[p.path], p.host) != p.host
}

// sparePages keeps the rules off the live pages, and off the URLs whose fate is open.
func (b *builder) sparePages(ctx context.Context) error {
	if err := b.source.Live(ctx, func(url string) { b.addLive(b.retarget(url)) }); err != nil {
		return err
	}
	return forEach(ctx, b.unruled, func(each *rule) {
		b.noteHost(each.place)
		if each.query != "" && (each.isInReview || each.isLeftOut) && b.rules[each.place] == nil {
			b.spare(each.old, each.place, "the unsettled URL")
		}
	})
}

func (b *builder) addLive(url string) {
	p := b.placeOf(url)
	b.noteHost(p)
	b.spare(url, p, "the live page")
	if known, isTyped := b.typed[p]; isTyped {
		b.typed[p] = cmp.Or(known, url)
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
		p.path = strings.TrimSuffix(p.path, "/"+name)
	}
	if _, isAboveRule := b.folders[place{path: p.path}]; isAboveRule && p.query == "" {
		b.folders[p] = cmp.Or(b.folders[p], url)
	}
}

// liveParent returns the URL of the nearest live folder above a place, on its own host or else on the new site's.
func (b *builder) liveParent(p place) string {
	newHost := b.placeOf(cmp.Or(b.options.Target, b.hosts.newOrigin)).host
	for _, host := range []string{p.host, newHost} {
		for _, folder := range p.parents() {
			if url := b.folders[place{host: host, path: folder.path}]; url != "" {
				return url
			}
		}
	}
	return ""
}

// aimRules gives each rule its last target.
func (b *builder) aimRules(ctx context.Context) error {
	err := forEach(ctx, b.all, func(each *rule) {
		if b.rules[each.place] == each && each.isGone() && b.options.GoneTo == Parent {
			each.target = b.liveParent(each.place)
		}
	})
	return cmp.Or(err, forEach(ctx, b.all, func(each *rule) {
		if b.rules[each.place] == each {
			b.shorten(each)
		}
	}))
}

// A chainState is what is known of where a rule leads in the end.
type chainState uint8

const (
	unfollowed chainState = iota
	loops                 // also while it is being followed
	arrives
	endsGone
	endsUnknown // at a target of review.csv that the new crawl lacks
)

// shorten leads a rule, and all on its way, straight to the end of their chain.
func (b *builder) shorten(r *rule) {
	if r.chain != unfollowed || r.isGone() {
		return
	}
	r.chain = loops
	to := b.placeOf(r.target)
	if takers := b.takers(r.target, to); len(takers) > 0 {
		next := takers[0]
		b.shorten(next)
		r.chain = next.chain
		if next.isGone() {
			r.chain = endsGone
		}
		if r.chain != loops {
			r.target = next.target
		}
		return
	}
	r.chain = arrives
	switch live := b.typed[to]; {
	case !r.isTyped:
	case live == "" && !b.options.AllowUnknownTargets:
		r.chain = endsUnknown
	case live != "" && !r.isForSlash: // the live spelling saves a second hop
		typed, crawled := addressOf(r.target), addressOf(live)
		typed.path = crawled.path
		r.target = crawled.origin + typed.requestURI() + typed.fragment
	}
}

// listRules lists the rules that have something to say, and that lead where they should.
func (b *builder) listRules(ctx context.Context) error {
	var loop error
	err := forEach(ctx, b.all, func(each *rule) {
		switch {
		case b.rules[each.place] != each:
		case each.chain == loops:
			b.leaveOut(each, "it is part of a loop")
			loop = cmp.Or(loop, corpus.BadInputf(
				"the redirect from %s to %s is part of a loop; in review.csv, give one of its URLs a live target", each.old, each.target))
		case each.chain == endsUnknown:
			b.leaveOut(each, "review.csv sends it to "+each.target+", which the new crawl lacks; correct that, or give --allow-unknown-targets")
		case each.isHome() && b.options.Gone && each.isGone():
			b.leaveOut(each, "a home page never gets a 410; give it a target in review.csv")
		case each.chain == endsGone && !b.options.Gone:
			b.leaveOut(each, "its target is gone")
		case !b.isWritten(each):
			b.unruled = append(b.unruled, each)
		case b.landsOnRule(each):
			b.leaveOut(each, "this server passes the query on, so the visitor would be redirected again")
		default:
			b.list = append(b.list, each)
			b.byHost = b.byHost || !b.hosts.isMain(each.old)
			b.noteHost(each.place)
			if !each.isGone() {
				to := b.placeOf(each.target)
				b.byHost = b.byHost || to.host != each.host && (b.rules[place{each.host, to.path, ""}] != nil || b.rules[place{each.host, to.path, to.query}] != nil)
				b.noteHost(to)
			}
		}
	})
	if b.onLeftOut != nil {
		return err
	}
	return cmp.Or(err, loop)
}

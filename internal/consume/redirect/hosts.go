package redirect

// The new crawl is often of a staging host, which no visitor may be sent to. Nothing in a name says for sure
// whether it is one, so the user must name the real site whenever the crawls are of different hosts.

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// hosts are what the crawls say of the site's hosts. All have their ports.
type hosts struct {
	old       map[string]bool
	mainOld   string // the one with most URLs
	mainNew   string
	newOrigin string // the scheme and host of mainNew
	live      map[string]int
}

func hostAndPort(url string) string {
	u, _ := weburl.Parse(url) // package moves has checked it
	return u.Host
}

// sumByHost sums counts of origins.
func sumByHost(origins map[string]int) map[string]int {
	counts := map[string]int{}
	for origin, count := range origins {
		counts[hostAndPort(origin)] += count
	}
	return counts
}

func mostFrequent(counts map[string]int) (first string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > counts[first] {
			first = name
		}
	}
	return first
}

func (b *builder) findHosts(ctx context.Context) error {
	oldOrigins, liveOrigins := map[string]int{}, map[string]int{}
	for _, each := range b.all {
		oldOrigins[addressOf(each.old).origin]++
	}
	err := cmp.Or(
		b.source.Stayed(ctx, func(old, _ string) { oldOrigins[addressOf(old).origin]++ }),
		b.source.Live(ctx, func(url string) { liveOrigins[addressOf(url).origin]++ }),
	)
	old := sumByHost(oldOrigins)
	h := hosts{old: map[string]bool{}, live: sumByHost(liveOrigins)}
	for host := range old {
		h.old[host] = true
		old[host] += h.live[host]
	}
	h.mainOld = mostFrequent(old)
	h.mainNew = cmp.Or(mostFrequent(h.live), h.mainOld)
	maps.DeleteFunc(liveOrigins, func(origin string, _ int) bool { return hostAndPort(origin) != h.mainNew })
	h.newOrigin = mostFrequent(liveOrigins)
	b.hosts = h
	if err == nil && b.options.Target == "" && b.onLeftOut == nil && h.mainOld != "" && h.mainOld != h.mainNew {
		return corpus.BadInputf("the old crawl is of %s and the new one of %s, which may be a staging host; "+
			"say where the new site will be served, as in --target https://%s", h.mainOld, h.mainNew, h.mainOld)
	}
	return err
}

// retarget moves a URL of the new crawl's main host to the site of --target.
func (r *Rules) retarget(url string) string {
	if r.options.Target == "" || hostAndPort(url) != r.hosts.mainNew {
		return url
	}
	return onSite(r.options.Target, url)
}

func onSite(site, url string) string {
	a := addressOf(url)
	return strings.TrimSuffix(site, "/") + a.requestURI() + a.fragment
}

// typedTarget moves a target on the old site's host, such as one that was typed as a path, to the new site.
func (h *hosts) typedTarget(url string) string {
	if host := hostAndPort(url); host == h.mainOld && h.live[host] == 0 && h.newOrigin != "" {
		return onSite(h.newOrigin, url)
	}
	return url
}

var stagingName = regexp.MustCompile(`^(localhost(:|$)|127\.)|(^|[.-])(staging|stage|dev|test|preview|uat)\d*[.-]`)

// mayBeStaging reports whether a target is on a second host of the new crawl that visitors may not be meant to see.
func (r *Rules) mayBeStaging(target string) bool {
	h := &r.hosts
	if len(h.live) < 2 {
		return false
	}
	host := hostAndPort(target)
	isRetargeted := r.options.Target != "" && hostAndPort(r.options.Target) != h.mainNew
	isNew := host != h.mainNew && h.live[host] > 0 && !h.old[host] && host != hostAndPort(r.options.Target)
	return isNew && (isRetargeted || stagingName.MatchString(host))
}

// isMain reports whether a URL is on the old site's main host, with or without www.
func (h *hosts) isMain(url string) bool {
	if len(h.old) < 2 {
		return true
	}
	return strings.TrimPrefix(hostname(hostAndPort(url)), "www.") == strings.TrimPrefix(hostname(h.mainOld), "www.")
}

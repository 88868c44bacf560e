package moves

// Two things are known only of the crawls as a whole: which hosts are the site's, and whether the new crawl is complete.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/stages"
)

const (
	// maxTallied bounds the hosts and folders that are counted. A site's own are among the first.
	maxTallied = 1000
	// A host with at least this share of a crawl's pages is the site's own.
	ownShare = 0.1
	// DefaultMaxGone is the share of the old pages that a new crawl may simply lack.
	DefaultMaxGone = 0.2
	// fewestGuarded is the fewest lacking pages for which a job stops.
	fewestGuarded = 10
)

// A tally counts the first maxTallied names that it meets.
type tally map[string]int64

func (t *tally) add(name string, count int64) {
	if *t == nil {
		*t = tally{}
	}
	if _, known := (*t)[name]; known || len(*t) < maxTallied {
		(*t)[name] += count
	}
}

// ranked returns the names, the most frequent first.
func (t tally) ranked() []string {
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(cmp.Compare(t[b], t[a]), cmp.Compare(a, b)) })
}

// hostCounts has the pages of each crawl by host.
type hostCounts [2]tally

func (h *hostCounts) add(c *capture) {
	if c.Side <= after && c.readable() {
		h[c.Side].add(c.Normal.Host, 1)
	}
}

// A site is the hosts that are the user's own, with their subdomains. A crawler's export also lists the pages that they link to.
type site struct {
	hosts    []string
	mappings []weburl.Mapping
}

func (j *job) findSite(notes []readNote) site {
	s := site{mappings: j.MapURL}
	for _, crawl := range []side{before, after} {
		var pages tally
		var total int64
		for _, note := range notes {
			for _, host := range note.Hosts[crawl].ranked() {
				pages.add(host, note.Hosts[crawl][host])
				total += note.Hosts[crawl][host]
			}
		}
		for rank, host := range pages.ranked() {
			if rank == 0 || float64(pages[host]) >= ownShare*float64(total) {
				s.hosts = append(s.hosts, strings.TrimPrefix(host, "www."))
			}
		}
	}
	for _, m := range j.MapURL {
		if len(s.hosts) > 0 && m.To.Host != "" {
			s.hosts = append(s.hosts, m.To.Host)
		}
	}
	return s
}

// has reports whether a URL is on the site. All of an index are, as it counts no hosts.
func (s site) has(address string) bool {
	u, _ := weburl.Parse(address) // it was parsed when it was read
	host := u.Map(s.mappings).Host
	return len(s.hosts) == 0 || slices.ContainsFunc(s.hosts, func(own string) bool { return host == own || strings.HasSuffix(host, "."+own) })
}

// holdBackStrangers leaves for review a URL of another site, and a page that only seems to have moved to one.
func (s site) holdBackStrangers(a *answer) {
	switch {
	case !s.has(a.Page.URL):
		a.Verdict = Review
		a.Reason = "on another site; " + a.Reason
		a.Finding.Absence = unlisted
	case a.Verdict == Moved && a.Finding.Redirect.URL == "" && !s.has(a.Guesses[0].URL):
		a.Verdict = Review
		a.Reason = "the best guess is on another site"
	}
}

// A shortfall counts the pages that have no sure successor, and that nobody has seen answer 404.
type shortfall struct {
	pages    int64
	byFolder tally
}

func (s *shortfall) add(a *answer) {
	if a.Finding.Absence != unseen || a.Verdict == Moved || a.NotText {
		return
	}
	u, _ := weburl.Parse(a.Page.URL)
	folder := "/"
	if first, _, isFolder := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/"); isFolder {
		folder += first + "/"
	}
	s.pages++
	s.byFolder.add(folder, 1)
}

// checkComplete stops a job whose new crawl looks cut short. A site that deletes many pages mostly gains
// others, so only the loss that new pages do not make up for counts.
func (j *job) checkComplete(s shortfall) error {
	const foldersShown = 5
	limit := DefaultMaxGone
	if j.MaxGone != nil {
		limit = *j.MaxGone
	} else if s.pages < fewestGuarded {
		return nil
	}
	old := j.summary.OldPages
	if loss := min(s.pages, old-j.livePages); float64(loss) <= limit*float64(old) {
		return nil
	}
	var folders []string
	for _, folder := range s.byFolder.ranked()[:min(len(s.byFolder), foldersShown)] {
		folders = append(folders, fmt.Sprintf("%.100s (%d)", folder, s.byFolder[folder]))
	}
	return fmt.Errorf("the new crawl looks cut short: it has %d pages for the old one's %d, and lacks %d with no sure successor, most of them in %s. "+
		"Crawl the whole site again or, if those pages are really gone, give --max-gone 1; %w",
		j.livePages, old, s.pages, strings.Join(folders, ", "), stages.ErrGuard)
}

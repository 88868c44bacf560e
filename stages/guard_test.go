package stages

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/index"
)

type row = map[string]any

// A site has 200 different pages, and is crawled on nights that really happen.
type site struct {
	*testing.T
	writer
	dir   string
	pages []row
	a     string // a text that none of them has
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, writer: newWriter(1, 1<<30), dir: t.TempDir()}
	for n := range 200 {
		s.pages = append(s.pages, page(fmt.Sprint("p", n), s.text(30)))
	}
	s.a = s.text(30)
	return s
}

func page(id, text string) row { return row{"id": id, "text": text} }

func (s *site) with(more ...row) []row { return slices.Concat(s.pages, more) }

// having returns the rows with one more column.
func having(rows []row, column string, value any) (changed []row) {
	for _, r := range rows {
		changed = append(changed, maps.Clone(r))
		changed[len(changed)-1][column] = value
	}
	return changed
}

func (s *site) out(day int) string { return filepath.Join(s.dir, fmt.Sprint("night", day)) }

func (s *site) list(ids ...string) string {
	return writeLines(s, filepath.Join(s.TempDir(), "list"), ids)
}

func (s *site) config(day int, rows []row, config Config) Config {
	var lines []string
	for _, r := range rows {
		lines = append(lines, string(must(json.Marshal(r))))
	}
	if config.Inputs == nil {
		config.Inputs = []string{writeLines(s, filepath.Join(s.dir, "crawl.jsonl"), lines)}
	}
	config.Index, config.Out, config.Overwrite = filepath.Join(s.dir, "index"), s.out(day), true
	config.Date = time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	return config
}

func (s *site) try(day int, rows []row, config Config) error {
	_, err := Run(new(fault).in(s.Context()), s.config(day, rows, config))
	return err
}

// night runs a night that must pass, and returns the ids that it deletes.
func (s *site) night(day int, rows []row, config Config) string {
	s.Helper()
	check(s, s.try(day, rows, config))
	return s.work(s.out(day), worklist.Delete)
}

// stopped runs a night that a guard must stop, with a message that has all the parts.
func (s *site) stopped(day int, rows []row, config Config, parts ...string) {
	s.Helper()
	err := s.try(day, rows, config)
	for _, part := range parts {
		if !errors.Is(err, ErrGuard) || !strings.Contains(err.Error(), part) {
			s.Fatalf("got %v, want a guard that says %q", err, part)
		}
	}
}

func (s *site) work(from, action string) string {
	s.Helper()
	list := must(worklist.Open(s.Context(), worklist.Options{From: from, To: worklist.IDs, Action: action}))
	defer list.Close()
	var ids []string
	for change, err := range list.Changes(s.Context(), action) {
		check(s, err)
		ids = append(ids, change.ID)
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

var (
	wholeCrawl = Config{SnapshotAll: true}
	anyCrawl   = Config{SnapshotAll: true, MaxChange: new(1.0)}
	wholePull  = Config{Snapshot: true}
)

func TestOnlyALargeLossStopsANight(t *testing.T) {
	s := newSite(t)
	s.night(1, s.pages, wholeCrawl)
	healthy := s.with(page("copy", s.pages[9]["text"].(string)), page("new", s.a))[3:]
	same(t, s.night(2, healthy, wholeCrawl), "copy p0 p1 p2")
	s.stopped(3, healthy[:50], wholeCrawl, "148 of 198 documents", `such as ["p53"`, "--max-change 1")
	s.stopped(3, nil, wholeCrawl, "no rows", "--max-change 1")
	same(t, len(strings.Fields(s.night(3, healthy[:50], anyCrawl))), 149)
	s.stopped(4, nil, wholePull, "no rows") // however few are left
}

func TestAWallReplacesNothing(t *testing.T) {
	s := newSite(t)
	const notice = "We value your privacy. We and our partners use cookies. Accept all or manage your choices."
	walled := func(count int, more ...row) []row {
		return slices.Concat(having(s.pages[:count], "text", notice), s.pages[count:], more)
	}
	s.stopped(1, walled(101), wholeCrawl, "of 200 pages, 101 pages", "we value your privacy", "--max-change 1")
	duplicate := page("copy", s.pages[0]["text"].(string))
	same(t, s.night(1, s.with(duplicate), wholeCrawl), "copy")
	before := stateOf(t, filepath.Join(s.dir, "index"))

	// The last of these nights has too few such pages, but the index knows the text by then.
	for day, count := range []int{8, 200, 2} {
		same(t, s.night(2+day, walled(count, duplicate, page("new", notice)), wholeCrawl), "copy")
		same(t, stateOf(t, filepath.Join(s.dir, "index")), before)
	}
}

func TestAWallShowsAcrossScopesAndTitles(t *testing.T) {
	s := newSite(t)
	for i, p := range s.pages {
		p["_routing"] = fmt.Sprint(i % 4)
	}
	s.stopped(1, having(s.pages, "text", s.a), wholeCrawl, "of 200 pages, 200 pages")
	for _, p := range s.pages[8:] {
		p["title"] = s.text(3)
	}
	s.night(1, s.pages, wholeCrawl)
	before := stateOf(t, filepath.Join(s.dir, "index"))
	same(t, s.night(2, slices.Concat(having(s.pages[:8], "text", s.a), s.pages[8:]), wholeCrawl), "")
	same(t, s.night(3, slices.Concat(s.pages[:8], having(s.pages[8:], "text", s.text(30))), wholeCrawl), "")
	same(t, stateOf(t, filepath.Join(s.dir, "index")), before)
}

func TestAWallsRoundsRunOnACluster(t *testing.T) {
	s := newSite(t)
	s.night(1, s.pages, wholeCrawl)
	config := s.config(2, having(s.pages, "text", s.a), wholeCrawl)
	job := must(Start(t.Context(), config))
	defer job.Close()
	for {
		stage, tasks, err := job.Next(t.Context())
		check(t, err)
		if tasks == 0 {
			break
		}
		for number := range tasks {
			check(t, must(Open(t.Context(), job.Work(), 0)).RunTask(t.Context(), stage, number))
		}
	}
	same(t, must(job.Finish(t.Context())).Skipped, 200)
}

func TestCopiesThatChangeTogetherAreNoWall(t *testing.T) {
	s := newSite(t)
	copies := having(s.pages[:6], "text", s.a)
	s.night(1, copies, wholeCrawl)
	same(t, s.night(2, having(copies, "text", s.text(30)), wholeCrawl), "p1 p2 p3 p4 p5")

	// Nor is one page that each of six scopes keeps.
	s.dir = t.TempDir()
	byID := Config{SnapshotAll: true, Settings: Settings{Scope: "id"}}
	s.night(1, copies, byID)
	same(t, must(Run(t.Context(), s.config(2, having(copies, "text", s.text(30)), byID))).Index.Edited, 6)
}

func TestStatusesAreFoundAndRemembered(t *testing.T) {
	s := newSite(t)
	busy := having(s.pages[:2], "text", "The service is not available")
	for column, want := range map[string]string{"Status Code": "", "http_status": "", "code": "p1"} {
		s.dir = t.TempDir()
		same(t, s.night(1, slices.Concat(having(busy, column, 503), having(s.pages[2:3], column, 200)), Config{}), want)
	}
	for _, value := range []any{"draft", 3} {
		s.dir = t.TempDir()
		same(t, s.night(1, having(busy, "status", value), Config{}), "p1")
	}
	s.dir = t.TempDir()
	same(t, s.night(1, having(busy, "status", 503), Config{Status: "none"}), "p1")
	same(t, s.night(2, having(busy, "status", 503), Config{}), "p1")

	s.dir = t.TempDir()
	s.night(1, having(s.pages[:2], "code", 200), Config{Status: "code"})
	same(t, s.night(2, having(busy, "code", 503), Config{}), "")
	if err := s.try(3, busy, Config{}); !IsBadInput(err) {
		t.Errorf("an input without the column: %v", err)
	}
}

func TestAKeeperThatCannotBeReadIsSetAside(t *testing.T) {
	s := newSite(t)
	crawl := func(status int) []row {
		return []row{{"id": "a", "text": s.a, "status": status}, {"id": "b", "text": s.a, "status": 200}}
	}
	s.night(1, crawl(200), wholeCrawl)
	same(t, s.night(100, crawl(403), wholeCrawl), "b")
	same(t, s.night(129, crawl(403), wholeCrawl), "b")
	same(t, s.night(130, crawl(403), wholeCrawl), "")
	same(t, s.work(s.out(130), worklist.Restore), "b")
	same(t, s.night(131, crawl(200), wholeCrawl), "b")
	same(t, s.night(132, crawl(404), Config{}), "") // at once, even where no snapshot removes it
}

func TestProtectionsLastUntilTheyAreLifted(t *testing.T) {
	s := newSite(t)
	a, b, c := page("a", s.a), page("b", s.a), page("c", s.a)
	s.stopped(1, []row{a, b}, Config{Protect: s.list("/b")}, "lists no id of any document")
	s.stopped(1, []row{a, b}, Config{Protect: s.list()}, "lists no id of any document")
	s.stopped(1, []row{a, b}, Config{ProtectWhere: []string{"id=x"}}, "no row meets")
	same(t, s.night(1, []row{a, b}, Config{Protect: s.list("b", "c")}), "a")
	check(t, Compact(t.Context(), Config{Index: filepath.Join(s.dir, "index")}, true))
	same(t, s.night(2, []row{a, b, c}, wholeCrawl), "a")
	same(t, s.night(3, []row{a, c}, wholeCrawl), "a") // the crawler has missed b
	same(t, s.night(4, []row{a, b, c}, Config{Unprotect: s.list("b")}), "a b")

	s.dir = t.TempDir()
	pinned := func(id string) row { return row{"id": id, "text": s.a, "pin": id != "a"} }
	same(t, s.night(1, []row{pinned("a"), pinned("b")}, Config{ProtectWhere: []string{"pin=true"}}), "a")
	same(t, s.night(2, []row{pinned("a"), pinned("c")}, wholeCrawl), "a")
	same(t, s.night(3, []row{pinned("a"), pinned("b"), pinned("c")}, Config{ProtectWhere: []string{"none"}}), "b c")
}

func TestAWholeCrawlWithoutAFlagDropsNothingForAnAbsentPage(t *testing.T) {
	s := newSite(t)
	s.night(1, s.with(page("old", s.a)), Config{})
	same(t, s.night(2, s.with(page("other", s.text(30))), Config{}), "")
	renamed := s.with(page("new", s.a))
	s.stopped(3, renamed, Config{}, `such as ["old"]`, "--snapshot-all", "--partial")
	same(t, s.night(3, renamed, Config{Partial: true}), "new")
	same(t, s.night(4, renamed[190:], Config{}), "new")
}

func TestFilesThatAreLeftOutOfASnapshotAreNotRemoved(t *testing.T) {
	s := newSite(t)
	folder := t.TempDir()
	file := func(name, text string) { writeLines(t, filepath.Join(folder, name), []string{text}) }
	for n := range 9 {
		file(fmt.Sprint(n, ".html"), "<p>"+s.text(30))
	}
	file("style.css", "p { color: red }")
	config := Config{Inputs: []string{folder}, SnapshotAll: true}
	s.night(1, nil, config)
	check(t, os.Remove(filepath.Join(folder, "0.html")))
	same(t, len(strings.Fields(s.night(2, nil, config))), 1)
	file("feed.jsonl", `{"id":"feed","html":"<p>news"}`)
	s.stopped(3, nil, config, "lacks 8 documents", "left out")
}

func TestAPullIsNoWholeCrawl(t *testing.T) {
	s := newSite(t)
	pull := func(more ...row) []row { return having(having(s.with(more...), "_seq_no", 7), "_primary_term", 1) }
	s.night(1, pull(page("a", s.a), page("b", s.a)), wholePull)
	for change := range must(worklist.Open(t.Context(), worklist.Options{From: s.out(1), To: worklist.Elasticsearch, Action: worklist.Delete})).
		Changes(t.Context(), worklist.Delete) {
		same(t, change.Version, worklist.Version{Number: 7, Term: 1})
	}
	s.stopped(2, pull(page("a", s.a)), wholeCrawl, `such as ["b"]`, "give --snapshot instead")

	// The engine lacks b, which now stands for c. Only once b has been fed may c go.
	same(t, s.night(2, pull(page("c", s.a)), wholePull), "")
	same(t, s.work(s.out(2), worklist.Restore), "b")
	same(t, s.night(3, pull(page("c", s.a)), wholePull), "")
	same(t, s.work(filepath.Join(s.dir, "index"), worklist.Delete), "")
	same(t, s.night(4, pull(page("b", s.a), page("c", s.a)), wholePull), "c")
}

func TestWhatAPullLacksIsNotDeleted(t *testing.T) {
	s := newSite(t)
	location := filepath.Join(s.dir, "index")
	s.night(1, s.pages, wholePull)
	same(t, s.night(2, s.pages[3:], Config{Snapshot: true, Deleted: s.list("p0")}), "p0")
	same(t, s.work(location, worklist.Delete), "p0")

	// A later list still deletes it.
	same(t, s.night(3, s.pages[3:], Config{Snapshot: true, Deleted: s.list("p0", "p1")}), "p1")
	same(t, s.work(location, worklist.Delete), "p0 p1")

	// Of the removals of one id, only the last counts.
	s.night(4, s.pages, wholePull)
	s.night(5, s.pages, wholePull)
	same(t, s.night(6, s.pages[1:], wholePull), "")
	same(t, s.night(7, s.pages[3:], wholeCrawl), "p1 p2")
	same(t, s.work(location, worklist.Delete), "p1 p2")
}

func TestAnOldNightDeletesNothingThatIsKeptNow(t *testing.T) {
	s := newSite(t)
	same(t, s.night(1, []row{page("a", s.a), page("b", s.a)}, wholeCrawl), "b")
	same(t, s.night(2, []row{page("b", s.a)}, wholeCrawl), "a")
	same(t, s.work(s.out(1), worklist.Delete), "")
	must(Rollback(t.Context(), Config{Index: filepath.Join(s.dir, "index"), Out: t.TempDir()}))
	if _, err := worklist.Open(t.Context(), worklist.Options{From: s.out(2), To: worklist.IDs, Action: worklist.Delete}); !IsBadInput(err) {
		t.Errorf("a night that has been undone: %v", err)
	}
}

func TestARemovedIDIsRememberedForAYearFromItsRemoval(t *testing.T) {
	s := newSite(t)
	location := filepath.Join(s.dir, "index")
	s.night(1, s.pages[:2], Config{})
	for _, day := range []int{400, 700, 800} {
		s.night(day, s.pages[:1], wholeCrawl)
		check(t, Compact(t.Context(), Config{Index: location}, false))
		reader := must(index.Open(t.Context(), location))
		d, _, err := reader.Find("p1")
		check(t, errors.Join(err, reader.Close()))
		same(t, d != nil, day < 765)
	}
}

func TestFlagsOfNightsWithoutRowsAreInherited(t *testing.T) {
	s := newSite(t)
	s.night(1, nil, Config{Settings: Settings{Scope: "tenant", Keep: []string{"day:asc"}}})
	s.night(1, nil, Config{Settings: Settings{Keep: []string{"day:desc"}}})
	s.night(2, nil, Config{})
	post := func(id, tenant string, day int) row {
		return row{"_id": id, "content": s.a, "tenant": tenant, "day": day}
	}
	same(t, s.night(3, []row{post("a", "acme", 1), post("b", "acme", 2), post("c", "globex", 3)}, Config{}), "a")
}

func TestWhatHasBeenLargeStaysGuarded(t *testing.T) {
	s := newSite(t)
	for day, count := range []int{120, 100, 86} {
		s.night(1+day, s.pages[:count], wholeCrawl)
	}
	s.stopped(4, s.pages[:1], wholeCrawl, "85 of 86 documents")
	s.night(4, s.pages[:6], anyCrawl)
	s.night(5, s.pages[:4], wholeCrawl) // a few may always go

	s.dir = t.TempDir()
	var others []row
	for n := range 400 {
		others = append(others, row{"id": fmt.Sprint(n), "text": s.text(30), "_index": "large", "_routing": ""})
	}
	crawl := func(count int) []row {
		return slices.Concat(others, having(having(s.pages[:count], "_index", "small"), "_routing", ""))
	}
	s.night(1, crawl(100), wholeCrawl)
	s.night(2, crawl(86), wholeCrawl)
	check(t, Compact(t.Context(), Config{Index: filepath.Join(s.dir, "index")}, false))
	s.stopped(3, crawl(1), wholeCrawl, "85 of 86 documents", `the scope "small" `)
}

func TestARowThatANewerCopyReplacesIsNoLoss(t *testing.T) {
	s := newSite(t)
	s.night(1, having(s.pages, "day", 1), Config{Settings: Settings{Keep: []string{"day:desc"}}})
	again := having(s.pages[:100], "day", 2)
	for i := range again {
		again[i]["id"] = fmt.Sprint("again", i)
	}
	same(t, len(strings.Fields(s.night(2, again, Config{}))), 100)

	// Pages that are edited into copies are lost, whatever they are copies of.
	var overwritten []row
	for i, p := range s.pages[100:] {
		text := s.text(30)
		overwritten = append(overwritten, row{"id": p["id"], "text": text, "day": 1}, row{"id": fmt.Sprint(i), "text": text, "day": 3})
	}
	s.stopped(3, overwritten, Config{}, "100 of 200 documents")
}

func TestAnIndexMayLeaveTheEngineWhole(t *testing.T) {
	s := newSite(t)
	var month [3][]row
	for n := range 330 {
		month[n/110] = append(month[n/110], row{"id": fmt.Sprint(n), "text": s.text(30), "_index": fmt.Sprint("m", n/110)})
	}
	s.night(1, slices.Concat(month[:]...), wholePull)
	s.stopped(2, slices.Concat(month[0][:60], month[1], month[2]), wholePull, `the scope "m0"`)
	s.stopped(2, slices.Concat(having(month[0][:60], "_index", "green"), month[1], month[2]), wholePull, `the scope "m0"`)
	s.stopped(2, month[2], wholePull, "220 of 330 documents")
	s.stopped(2, slices.Concat(month[1:]...), wholeCrawl, "110 of 330 documents")
	same(t, s.night(2, slices.Concat(month[1:]...), wholePull), "")
}

func TestOneIDAtTwoAddressesStopsAPull(t *testing.T) {
	s := newSite(t)
	for _, column := range []string{"_index", "_routing"} {
		s.dir = t.TempDir()
		acme := having([]row{page("1", s.a), page("2", s.a)}, column, "acme")
		globex := having([]row{page("2", s.text(30))}, column, "globex")
		s.stopped(1, slices.Concat(acme, globex), wholePull, `the id "2"`, column+` "acme"`, column+` "globex"`, "another index for each")
		same(t, s.night(1, acme, wholePull), "2")
		s.stopped(2, slices.Concat(acme[:1], globex), wholePull, `the id "2"`, column+` "acme"`, "--max-change 1")
	}

	// A blue/green swap leaves the old index behind.
	s.dir = t.TempDir()
	pages := s.with(page("1", s.a), page("2", s.a))
	s.night(1, having(pages, "_index", "blue"), wholePull)
	same(t, s.night(2, having(pages, "_index", "green"), wholePull), "2")
}

func TestAListWhosePagesWereDeletedIsNotMistyped(t *testing.T) {
	s := newSite(t)
	a, b := page("a", s.a), page("b", s.a)
	pins := s.list("b")
	same(t, s.night(1, []row{a, b}, Config{Protect: pins}), "a")
	deleting := Config{Protect: pins, Deleted: s.list("b")}
	same(t, s.night(2, []row{a}, deleting), "b")
	same(t, s.night(3, []row{a}, Config{Protect: pins}), "")
	s.stopped(3, []row{a}, Config{Protect: s.list("/b")}, "lists no id of any document")

	s.dir = t.TempDir()
	same(t, s.night(1, []row{a, b}, Config{Protect: pins}), "a")
	same(t, s.night(2, []row{a}, deleting), "b")
	check(t, Compact(t.Context(), Config{Index: filepath.Join(s.dir, "index")}, true))
	check(t, s.try(2, []row{a}, deleting)) // the same night again, when the index has forgotten the page
}

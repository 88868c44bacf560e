//go:build integration && linux

package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// A crawledSite is crawled every night. Its crawler feeds the search engine with new and edited pages.
type crawledSite struct {
	*testing.T
	*rand.Rand
	url, dir string
	pages    map[string]string // the texts, by id
	crawled  map[string]string // those that the index has last been told of
	added    int
}

// text returns one of the similar texts on a topic, which is its first word.
func (s *crawledSite) text() string {
	topic := s.IntN(60)
	var text strings.Builder
	for word := range 80 {
		fmt.Fprintf(&text, "t%dw%d ", topic, word)
	}
	return text.String() + fmt.Sprint(s.IntN(3))
}

func topicOf(text string) string {
	topic, _, _ := strings.Cut(text, " ")
	return topic
}

func (s *crawledSite) path(name string) string { return filepath.Join(s.dir, name) }

func (s *crawledSite) feed(ids []string) {
	var body []byte
	for _, id := range ids {
		body = fmt.Appendf(body, `{"index":{"_id":%q}}`+"\n"+`{"text":%q}`+"\n", id, s.pages[id])
	}
	if len(body) > 0 {
		send(s.T, http.MethodPost, s.url+"/_bulk", body)
	}
}

// change edits, removes and adds pages, and returns the ids of the edited and the new.
func (s *crawledSite) change(additions int) []string {
	var changed []string
	for _, id := range slices.Sorted(maps.Keys(s.pages)) {
		switch s.IntN(25) {
		case 0:
			delete(s.pages, id)
		case 1:
			if text := s.text(); text != s.pages[id] {
				s.pages[id] = text
				changed = append(changed, id)
			}
		}
	}
	for range additions {
		s.added++
		id := fmt.Sprintf("/section%d/%d", s.IntN(4), s.added)
		s.pages[id] = s.text()
		changed = append(changed, id)
	}
	return changed
}

// crawl writes the pages outside a section that is down, and returns the arguments of the night.
func (s *crawledSite) crawl(date, down string) []string {
	s.crawled = maps.Clone(s.pages)
	maps.DeleteFunc(s.crawled, func(id, _ string) bool { return strings.HasPrefix(id, down+"/") && down != "" })
	var lines []byte
	for _, id := range slices.Sorted(maps.Keys(s.crawled)) {
		lines = append(append(lines, must(json.Marshal(page{ID: id, Text: s.crawled[id]}))...), '\n')
	}
	file := s.path("crawl/" + date + ".jsonl")
	check(os.WriteFile(file, lines, 0o666))
	return []string{file, "--index", s.path("index"), "--out", s.path("nights/" + date),
		"--date", date, "--snapshot-all", "--overwrite"}
}

// sync applies some work, checks that nothing has been lost, and feeds what is missing. The second round
// deletes the duplicates that were waiting for their keepers.
func (s *crawledSite) sync(work ...string) {
	s.Helper()
	for range 2 {
		before := heldBy(s.T, s.url)
		apply(s.T, append(work, "--to", s.url, "--missing", s.path("feed.txt"))...)
		after := heldBy(s.T, s.url)
		topics := map[string]bool{}
		for _, text := range after {
			topics[topicOf(text)] = true
		}
		for id := range before {
			if text := s.crawled[id]; text != "" && after[id] == "" && !topics[topicOf(text)] {
				why := output(s.T, command("explain", s.path("index"), id))
				s.Fatalf("applying %q has deleted %s, and the engine has nothing like it:\n%s", work, id, why)
			}
		}
		s.feed(strings.Fields(string(must(os.ReadFile(s.path("feed.txt"))))))
	}
	kept := strings.Fields(string(output(s.T, command("export", s.path("index"), "--to", "ids", "--action", "restore"))))
	held := heldBy(s.T, s.url)
	for _, id := range kept {
		if held[id] == "" {
			s.Fatalf("after applying %q, the engine lacks %s", work, id)
		}
		delete(held, id)
	}
	if len(held) > 0 {
		s.Fatalf("after applying %q, the engine still has %q", work, slices.Collect(maps.Keys(held)))
	}
}

// The scripts for cron, in the order of docs/nightly.md.
const (
	pullScript = iota
	crawlScript
)

// manualsScript returns the command that runs a script for cron, as it stands in the manual.
func manualsScript(which int, dir, url, date string) *exec.Cmd {
	blocks := regexp.MustCompile("(?s)```console\n(#!/bin/sh\n.*?)```").FindAllSubmatch(must(os.ReadFile("../docs/nightly.md")), -1)
	cmd := exec.Command("sh", "-c", string(blocks[which][1]), "nightly.sh", date)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "SEARCH="+url, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	return cmd
}

func checkThirtyNights(t *testing.T, url string) {
	send(t, http.MethodPut, url, []byte(`{"settings":{"number_of_shards":2,"number_of_replicas":0}}`))
	s := &crawledSite{T: t, Rand: rand.New(rand.NewPCG(14, 30)), url: url, dir: t.TempDir(), pages: map[string]string{}}
	check(os.Mkdir(s.path("crawl"), 0o777))
	s.feed(s.change(150))
	synced := "2026-03-01"
	s.crawl(synced, "")
	output(t, manualsScript(crawlScript, s.dir, url, synced))
	expect(t, len(heldBy(t, url)) <= 60, true)
	var late []string    // the changed pages that the crawler could not reach
	var skipped []string // the nights that have not been applied
	for day := 2; day <= 30; day++ {
		date := fmt.Sprintf("2026-03-%02d", day)
		down := fmt.Sprint("/section", s.IntN(4))
		changed := slices.DeleteFunc(append(late, s.change(5)...), func(id string) bool { return s.pages[id] == "" })
		late = nil
		for _, id := range changed {
			if day%6 == 0 && strings.HasPrefix(id, down) {
				late = append(late, id)
			} else {
				s.feed([]string{id})
			}
		}
		switch day % 6 {
		case 0: // an outage that nobody notices
			runJob(t, s.crawl(date, down)...)
		case 1: // a crawl that is corrected
			runJob(t, s.crawl(date, down)...)
			runJob(t, s.crawl(date, "")...)
		case 2: // a night that is killed, and then run again
			killed := command(append([]string{"run"}, s.crawl(date, "")...)...)
			check(killed.Start())
			time.Sleep(time.Duration(s.IntN(120)) * time.Millisecond)
			_ = killed.Process.Kill()
			_ = killed.Wait()
			fallthrough
		default:
			runJob(t, s.crawl(date, "")...)
		}
		night := s.path("nights/" + date)
		switch {
		case s.IntN(3) == 0 && day < 30:
			skipped = append(skipped, night)
			continue
		case len(skipped) == 0:
			s.sync(night)
		case day%2 == 0:
			apply(t, skipped[0], "--to", url) // too late, which must do no harm
			fallthrough
		default:
			s.sync(s.path("index"), "--since", synced)
		}
		synced = date
		skipped = nil
		if day%6 != 0 && s.IntN(3) == 0 {
			s.undoABadNight(date, down)
		}
	}
}

// undoABadNight applies a night on which one section is down, and rolls it back.
func (s *crawledSite) undoABadNight(date, down string) {
	bad := s.path("nights/bad-" + date)
	args := s.crawl(date, down)
	args[slices.Index(args, "--out")+1] = bad
	runJob(s.T, args...)
	s.sync(bad)

	s.crawled = maps.Clone(s.pages)
	undone := bad + "-undone"
	output(s.T, command("index", "rollback", s.path("index"), "--out", undone))
	s.feed(strings.Fields(string(output(s.T, command("export", undone, "--to", "ids", "--action", "restore")))))
	s.sync(undone)
}

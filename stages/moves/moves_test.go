package moves

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages"
)

const host = "https://site.example"

type testPage struct {
	URL    string `json:"url"`
	Title  string `json:"title"`
	Text   string `json:"text"`
	Status int    `json:"status,omitempty"`
}

// prose returns words that no other topic has.
func prose(topic string, count int) string {
	random, text := rand.New(rand.NewPCG(xxh3.HashString(topic), 0)), make([]byte, 7*count)
	for i := range text {
		text[i] = 'a' + byte(random.IntN(26))
		if i%7 == 6 {
			text[i] = ' '
		}
	}
	return string(text)
}

// about returns the page on a topic, at some path.
func about(topic, path string) testPage {
	return testPage{URL: host + path, Title: prose(topic+" title", 2), Text: prose(topic, 80)}
}

func (p testPage) saying(text string) testPage {
	p.Text = text
	return p
}

// save writes a crawl, with a home page and with a template around every text.
func save(t *testing.T, template string, pages []testPage) string {
	var lines []byte
	for _, p := range append(slices.Clone(pages), about("home", "/")) {
		p.Text = template + p.Text
		line, _ := json.Marshal(p)
		lines = append(append(lines, line...), '\n')
	}
	path := filepath.Join(t.TempDir(), "crawl.jsonl")
	if err := os.WriteFile(path, lines, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// trace runs a job, and returns for each old path those of some columns that are not null.
func trace(t *testing.T, config Config, columns ...string) map[string]string {
	t.Helper()
	config.Out = t.TempDir()
	got := map[string]string{}
	_, err := Run(t.Context(), config)
	if err == nil {
		err = result.ReadTable(t.Context(), filepath.Join(config.Out, movesFolder), append([]string{"old_url"}, columns...),
			corpus.ProcessLimits(), func(values []corpus.Value) error {
				var cells []string
				for _, v := range slices.DeleteFunc(slices.Clone(values), func(v corpus.Value) bool { return v.IsNull() }) {
					cells = append(cells, strings.ReplaceAll(string(v.AppendText(nil)), host, ""))
				}
				got[cells[0]] = strings.Join(cells[1:], " ")
				return nil
			})
	}
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestVerdicts(t *testing.T) {
	notice := func(path, title string) testPage {
		return testPage{URL: host + path, Title: title, Text: prose("notice", 30) + path}
	}
	for name, c := range map[string]struct {
		old, new []testPage
		want     map[string]string // how each answer starts
	}{
		"moved, edited and deleted": {
			[]testPage{about("a", "/a"), about("b", "/b"), about("c", "/c"), about("d", "/d")},
			[]testPage{about("a", "/1"), about("b", "/2").saying(prose("b", 50) + prose("more", 30)), about("e", "/3"),
				about("d", "/d")},
			map[string]string{"/a": "moved same text /1", "/b": "moved edited /2", "/c": "gone nothing like it"},
		},
		"merged": {
			[]testPage{about("a", "/a"), about("b", "/b")},
			[]testPage{about("a", "/both").saying(prose("a", 80) + prose("b", 80))},
			map[string]string{"/a": "moved merged into a larger page /both", "/b": "moved merged into a larger page /both"},
		},
		"split": {
			[]testPage{about("a", "/a").saying(prose("b", 80) + prose("c", 80))},
			[]testPage{about("b", "/1"), about("c", "/2")},
			map[string]string{"/a": "review split into several pages"},
		},
		"two copies": {
			[]testPage{about("a", "/a")},
			[]testPage{about("a", "/1"), about("a", "/2")},
			map[string]string{"/a": "review close call /1 /2"},
		},
		"neighbours settle a close call": {
			[]testPage{about("a", "/old/a"), about("b", "/old/b"), about("c", "/old/c"), about("d", "/old/d")},
			[]testPage{about("a", "/else/1"), about("a", "/new/1"), about("b", "/new/2"), about("c", "/new/3"),
				about("d", "/new/4")},
			map[string]string{"/old/a": "moved same text /new/1 /else/1", "/old/b": "moved", "/old/c": "moved",
				"/old/d": "moved"},
		},
		"spellings of one URL": {
			[]testPage{about("a", "/%7Ea/?utm_source=x#top"), {URL: "http://SITE.example:80/b", Text: prose("b", 80)}},
			[]testPage{about("a", "/~a/"), about("b", "/b")},
			map[string]string{},
		},
		"statuses": {
			[]testPage{about("a", "/a"), about("b", "/b"), {URL: host + "/never", Status: 404}},
			[]testPage{{URL: host + "/a", Status: 503}, {URL: host + "/b", Status: 404}, about("b", "/2")},
			map[string]string{"/a": "review", "/b": "moved"},
		},
		"a soft 404 in any language": {
			[]testPage{about("a", "/a"), about("b", "/b"), about("c", "/c"), about("notice", "/d").saying(prose("notice", 30))},
			[]testPage{notice("/a", "Hoppla"), notice("/b", "Hoppla"), notice("/c", "Hoppla"), about("a", "/1")},
			map[string]string{"/a": "moved", "/b": "gone", "/c": "gone", "/d": "gone"},
		},
		"a login page": {
			[]testPage{about("a", "/a"), about("notice", "/b").saying(prose("notice", 30))},
			[]testPage{notice("/a", "Sign in | Site"), notice("/login", "Log in")},
			map[string]string{"/a": "gone", "/b": "gone"},
		},
		"a malformed URL": {
			[]testPage{{URL: "http://[broken", Text: "words"}, about("a", "/a")},
			[]testPage{about("a", "/1")},
			map[string]string{"/a": "moved"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := trace(t, Config{Old: []string{save(t, "", c.old)}, New: []string{save(t, "", c.new)}}, "verdict", "reason",
				"new_url", "runner_up_url")
			for path, want := range c.want {
				if !strings.HasPrefix(got[path], want) {
					t.Errorf("%s: %q, want %q", path, got[path], want)
				}
			}
			if len(got) != len(c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// TestLargeSite has a template that dwarfs each page, and a third of the pages deleted.
func TestLargeSite(t *testing.T) {
	var was, now []testPage
	want := map[string]string{}
	for i := range 900 {
		topic, from, to := fmt.Sprint(i), "/old/"+strings.TrimSpace(prose(fmt.Sprint("from", i), 1)), fmt.Sprint("/new/", i)
		was, want[from] = append(was, about(topic, from)), "moved "+to
		if i%3 == 0 {
			topic, want[from] = "fresh "+topic, "gone"
		}
		now = append(now, about(topic, to))
	}
	config := Config{Old: []string{save(t, prose("template", 600), was)}, New: []string{save(t, prose("template", 600), now)}}
	for _, config.Workers = range []int{1, 3} {
		config.Memory = int64(40+40*config.Workers) << 20
		got := trace(t, config, "verdict", "new_url")
		for path, answer := range want {
			if !strings.HasPrefix(got[path]+" ", answer+" ") {
				t.Errorf("%d workers: %s is %q, want %q", config.Workers, path, got[path], answer)
			}
		}
	}
}

func TestMappedHost(t *testing.T) {
	was := []testPage{about("a", "/a"), about("b", "/b")}
	for i := range was {
		was[i].URL = strings.Replace(was[i].URL, host, "https://former.example", 1)
	}
	mapping, err := weburl.ParseMapping("former.example=site.example")
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Old: []string{save(t, "", was)}, New: []string{save(t, "",
		[]testPage{about("a", "/a"), about("b", "/2")})}, MapURL: []weburl.Mapping{mapping}}
	if got, want := trace(t, config, "verdict",
		"new_url"), map[string]string{"https://former.example/b": "moved /2"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// TestIndexFollowsSeveralMoves has a page whose last version shares no text with its first.
func TestIndexFollowsSeveralMoves(t *testing.T) {
	index, page := t.TempDir(), func(path, first, second string) testPage {
		return about("a", path).saying(prose(first, 60) + prose(second, 60))
	}
	for month, pages := range [][]testPage{
		{page("/first", "a", "b"), about("x", "/x")},
		{page("/second", "b", "c"), about("x", "/y")},
		{page("/third", "c", "d")},
	} {
		night := stages.Config{Inputs: []string{save(t, "", pages)}, Out: t.TempDir(), Index: index, Snapshot: true}
		night.Date, night.Carry = fmt.Sprintf("2026-0%d-01", month+1), []string{"title"}
		if _, err := stages.Run(t.Context(), night); err != nil {
			t.Fatal(err)
		}
	}
	want := map[string]string{"/first": "moved /third /second", "/second": "moved /third", "/x": "gone /y", "/y": "gone"}
	if got := trace(t, Config{Index: index}, "verdict", "new_url", "via"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := trace(t, Config{Index: index}, "last_seen", "new_first_seen")["/first"]; !strings.HasPrefix(got, "2026-01-01") ||
		!strings.Contains(got, " 2026-03-01") {
		t.Errorf("the dates of /first are %q", got)
	}
}

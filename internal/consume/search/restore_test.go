package search

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/stored/saved"
	"github.com/batchdedup/batchdedup/stages"
)

// crawled returns a mock with pages of the form "id text", and their rows as a crawler would write them.
func crawled(t *testing.T, pages ...string) (m *mock, server Server, rows []object) {
	m, server = newMock(t, Elasticsearch)
	for _, page := range pages {
		id, text, _ := strings.Cut(page, " ")
		m.versions[id], m.texts[id] = 0, text
		rows = append(rows, object{"id": id, "text": text})
	}
	return m, server, rows
}

func expectHeld(t *testing.T, m *mock, err error, want string) {
	t.Helper()
	if got := strings.Join(m.ids(), " "); err != nil || got != want {
		t.Fatalf("the engine holds %q, want %q: %v", got, want, err)
	}
}

// savedText returns all that the files of saved copies and logs hold, and checks that they are private.
func savedText(t *testing.T, home string) (text string) {
	t.Helper()
	_ = filepath.WalkDir(filepath.Join(home, saved.Folder), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, _ := entry.Info(); info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("others may read %s", path)
		}
		data, _ := os.ReadFile(path)
		text += string(data)
		return nil
	})
	return text
}

func TestTextsAreComparedWhereNoVersionsAre(t *testing.T) {
	m, server, rows := crawled(t, "a red fox", "b red fox", "c red fox", "d blue hen", "e blue hen")
	result := judged(t, stages.Config{}, rows...)
	m.texts["c"] = "a page that has been written anew"
	m.texts["d"] = "and so has this keeper"
	_, err := apply(t, server, result)
	expectHeld(t, m, err, "a c d e")

	// A copy comes back once its keeper no longer has the text.
	m.versions["a"], m.texts["a"] = 1, "Red fox!"
	_, err = apply(t, server, result)
	expectHeld(t, m, err, "a c d e")
	m.versions["a"], m.texts["a"] = 2, "accept our cookies"
	_, err = apply(t, server, result)
	expectHeld(t, m, err, "a b c d e")
}

func TestNothingIsDeletedBeforeItIsSaved(t *testing.T) {
	m, server, rows := crawled(t, "a red fox", "b red fox")
	result := judged(t, stages.Config{}, rows...)
	m.refuse = func(string) int {
		if files, _ := filepath.Glob(filepath.Join(result, saved.Folder, "*", "*.jsonl")); len(files) == 0 {
			t.Error("a delete was sent before its document was saved")
		}
		return 0
	}
	_, err := apply(t, server, result)
	expectHeld(t, m, err, "a")
	if text := savedText(t, result); !strings.Contains(text, `"action":"deleted","id":"b"`) || !strings.Contains(text, "red fox") {
		t.Errorf("the copy or its log is missing:\n%s", text)
	}

	m.mappings = object{"pages": object{"mappings": object{"_source": object{"excludes": []string{"vector"}}}}}
	m.versions["b"] = 0
	if _, err := apply(t, server, result); !stages.IsBadInput(err) || len(m.versions) != 2 {
		t.Errorf("a document that cannot be saved whole: %v", err)
	}
	_, err = apply(t, server, result, func(o *ApplyOptions) { o.NoSave = true })
	expectHeld(t, m, err, "a")
}

func TestVectorsAreAskedForWhereTheEngineWouldLeaveThemOut(t *testing.T) {
	for _, isOld := range []bool{false, true} {
		m, server, rows := crawled(t, "a red fox", "b red fox")
		inner := object{"properties": object{"embedding": object{"type": "dense_vector"}}}
		m.mappings = object{"pages": object{"mappings": object{"properties": object{"passages": inner}}}}
		m.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			asks := r.URL.Query().Get("_source_exclude_vectors") == "false"
			if isOld && asks {
				w.WriteHeader(http.StatusBadRequest)
				_, _ = w.Write(encode(object{"error": object{"reason": "request contains unrecognized parameter: [_source_exclude_vectors]"}}))
				return true
			}
			if !isOld && !asks && r.URL.Query().Get("_source") == "true" {
				t.Error("a document was read without its vectors")
			}
			return false
		}
		_, err := apply(t, server, judged(t, stages.Config{}, rows...))
		expectHeld(t, m, err, "a")
	}
}

func TestUndoGoesBackOneApplyAtATime(t *testing.T) {
	m, server, rows := crawled(t, "a red fox", "b red fox", "c red fox", "d red fox")
	server.Retries = 0
	index := filepath.Join(t.TempDir(), "index")
	judged(t, stages.Config{Index: index}, rows[:2]...)
	_, err := apply(t, server, index)
	expectHeld(t, m, err, "a c d")

	// The second apply is broken off, and finished by another call.
	judged(t, stages.Config{Index: index}, rows[2:]...)
	m.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/pages/_bulk" {
			delete(m.versions, "c")
			panic(http.ErrAbortHandler)
		}
		return false
	}
	missing := filepath.Join(t.TempDir(), "feed.txt")
	_ = os.WriteFile(missing, []byte("earlier\n"), 0o666)
	got, err := apply(t, server, index, func(o *ApplyOptions) { o.Missing = missing })
	if list, _ := os.ReadFile(missing); err == nil || got == nil || string(list) != "earlier\n" {
		t.Fatalf("a broken apply gave %+v, %v, and left the list %q", got, err, list)
	}
	m.Lock()
	m.intercept = nil
	m.Unlock()
	_, err = apply(t, server, index)
	expectHeld(t, m, err, "a")

	_, err = apply(t, server, index, undo, dryRun)
	expectHeld(t, m, err, "a")
	for _, want := range []string{"a c d", "a b c d", "a b c d"} {
		_, err = apply(t, server, index, undo)
		expectHeld(t, m, err, want)
	}
	if text := savedText(t, index); strings.Contains(text, "red fox") {
		t.Errorf("copies outlive their use:\n%s", text)
	}
}

func TestRestoresAreFedOnceFromTheirCopies(t *testing.T) {
	m, server, rows := crawled(t, "a red fox", "b red fox", "c blue hen", "d blue hen", "e owl", "f owl")
	night := stages.Config{Index: filepath.Join(t.TempDir(), "index"), SnapshotAll: true}
	judged(t, night, rows...)
	_, err := apply(t, server, night.Index)
	expectHeld(t, m, err, "a c e")

	// The keeper a goes, and d gets a text that the engine has never had.
	judged(t, night, rows[1], rows[2], object{"id": "d", "text": "green frog"}, rows[4], rows[5])
	missing := filepath.Join(t.TempDir(), "feed.txt")
	_, err = apply(t, server, night.Index, func(o *ApplyOptions) { o.Missing = missing })
	expectHeld(t, m, err, "b c d e")
	if list, _ := os.ReadFile(missing); string(list) != "d\n" {
		t.Errorf("the list of pages to feed is %q, want d", list)
	}

	// What its owner deletes after that stays deleted.
	delete(m.versions, "b")
	_, err = apply(t, server, night.Index)
	expectHeld(t, m, err, "c d e")

	if text := savedText(t, night.Index); !strings.Contains(text, "owl") {
		t.Fatalf("the copy of f is missing:\n%s", text)
	}
	if err := stages.Compact(t.Context(), night, true); err != nil || savedText(t, night.Index) != "" {
		t.Errorf("compact --forget-removed has left %q: %v", savedText(t, night.Index), err)
	}
}

// pull runs a night on all that the mock holds, and applies its index.
func (m *mock) pull(t *testing.T, server Server, index string) (*Applied, error) {
	m.judge(t, index)
	return apply(t, server, index)
}

// judge runs a night on all that the mock holds.
func (m *mock) judge(t *testing.T, index string) {
	var rows []object
	for _, id := range m.ids() {
		row := object{"_index": cmp.Or(m.indexOf[id], "pages"), "_id": id, "_seq_no": m.versions[id], "_primary_term": 1}
		if text, hasText := m.texts[id]; hasText {
			row["text"] = text
		}
		rows = append(rows, row)
	}
	judged(t, stages.Config{Index: index, Snapshot: true}, rows...)
}

func TestCopiesFollowTheirIndexOnlyIfItHasMoved(t *testing.T) {
	m, server, _ := crawled(t, "a red fox", "b red fox", "c blue hen", "x owl", "y owl")
	index := filepath.Join(t.TempDir(), "index")
	m.mappings = object{"blue": object{}, "acme": object{}}
	m.indexOf = map[string]string{"a": "blue", "b": "blue", "c": "blue", "x": "acme", "y": "acme"}
	_, err := m.pull(t, server, index)
	expectHeld(t, m, err, "a c x")

	// On one day, acme is deleted, blue becomes green, and the keeper a goes.
	m.mappings = object{"green": object{}}
	m.indexOf["c"] = "green"
	delete(m.versions, "x")
	delete(m.versions, "a")
	got, err := m.pull(t, server, index)
	expectHeld(t, m, err, "b c")
	if m.indexOf["b"] != "green" || !slices.Equal(got.NoIndex.IDs, []string{"y"}) {
		t.Errorf("b is in %q, and %q have no index", m.indexOf["b"], got.NoIndex.IDs)
	}
	_, err = apply(t, server, index, undo)
	expectHeld(t, m, err, "b c")

	// Another tenant's document with the same id neither takes the saved text nor stands in for it.
	delete(m.texts, "y")
	m.versions["y"], m.indexOf["y"] = 0, "green"
	if _, err := apply(t, server, index); err != nil || m.texts["y"] != "" {
		t.Errorf("green's y has the text %q: %v", m.texts["y"], err)
	}
	delete(m.versions, "y")
	_, err = apply(t, server, index, undo, func(o *ApplyOptions) { o.Collection = "green" })
	expectHeld(t, m, err, "b c y")
}

func TestAnUpsertDoesNotReplaceASavedCopy(t *testing.T) {
	for _, isPulled := range []bool{true, false} {
		m, server, rows := crawled(t, "a red fox", "b red fox", "c blue hen")
		index := filepath.Join(t.TempDir(), "index")
		night := func() (err error) {
			if isPulled {
				_, err = m.pull(t, server, index)
				return err
			}
			judged(t, stages.Config{Index: index, SnapshotAll: true}, rows...)
			_, err = apply(t, server, index)
			return err
		}
		expectHeld(t, m, night(), "a c")
		delete(m.texts, "b")
		m.versions["b"], m.views["b"] = 5, 7
		expectHeld(t, m, night(), "a b c")
		delete(m.versions, "a")
		expectHeld(t, m, night(), "b c")
		if m.texts["b"] != "red fox" || m.views["b"] != 7 {
			t.Errorf("pulled %v: b has the text %q and %d views", isPulled, m.texts["b"], m.views["b"])
		}
	}
}

func TestACopyIsFoundAgainAfterItsIndexHasMoved(t *testing.T) {
	m, server, _ := crawled(t, "a red fox", "b red fox", "c red fox", "d blue hen")
	index := filepath.Join(t.TempDir(), "index")
	nightIn := func(name string) error {
		m.mappings = object{name: object{}}
		for _, id := range m.ids() {
			m.indexOf[id] = name
		}
		_, err := m.pull(t, server, index)
		return err
	}
	expectHeld(t, m, nightIn("blue"), "a d")

	// The next index is fed with b again, and gets only an upsert of c.
	m.versions["b"], m.versions["c"], m.views["c"] = 0, 0, 7
	delete(m.texts, "c")
	expectHeld(t, m, nightIn("green"), "a c d")
	if left := savedText(t, index); m.texts["c"] != "red fox" || strings.Count(left, "red fox") != 1 {
		t.Errorf("c has the text %q, and these are saved:\n%s", m.texts["c"], left)
	}
}

func TestFragmentsLackWhatIsCompared(t *testing.T) {
	test := &copyTest{texts: []string{"title", "page.body"}}
	const article = `{"title":"Foxes","page":{"body":"red fox","sku":9007199254740993}}`
	for _, c := range []struct{ saved, held, whole string }{
		{article, `{"page":{"views":7}}`, `{"page":{"body":"red fox","sku":9007199254740993,"views":7},"title":"Foxes"}`},
		{article, `{"title":"Hens"}`, `{"page":{"body":"red fox","sku":9007199254740993},"title":"Hens"}`},
		{article, `{"title":"Hens","page":{"body":null}}`, ""},
		{`{"content":"red fox","views":1}`, `{"views":7}`, `{"content":"red fox","views":7}`},
		{`{"content":"red fox","views":1}`, `{"content":"blue hen"}`, ""},
		{`{"doc":{"words":"red fox"},"views":1}`, `{"views":7}`, `{"doc":{"words":"red fox"},"views":7}`},
	} {
		whole := merge([]byte(c.saved), []byte(c.held))
		if isFragment := test.isFragment([]byte(c.held), []byte(c.saved)); isFragment != (c.whole != "") || isFragment && string(whole) != c.whole {
			t.Errorf("%s over %s: fragment %v, whole %s", c.held, c.saved, isFragment, whole)
		}
	}
}

func TestAVectorStaysWithItsText(t *testing.T) {
	const saved = `{"text":"red fox","v":[0.125,0.25,0.5],"views":1}`
	for _, texts := range [][]string{{"text"}, nil} {
		test := &copyTest{texts: texts, vector: "v"}
		for held, want := range map[string]bool{
			`{"v":[1,0,0]}`: true, `{"views":7}`: true, `{"text":"red fox"}`: true,
			`{"text":"blue hen"}`: false, `{"text":"red fox","v":[1,0,0]}`: false,
		} {
			if got := test.isFragment([]byte(held), []byte(saved)); got != want {
				t.Errorf("with the texts %q, %s is a fragment: %v", texts, held, got)
			}
		}
		if !test.isFragment([]byte(`{"views":7}`), []byte(`{"v":[1,0,0]}`)) {
			t.Error("a document without text has lost its vector")
		}
	}
}

func TestAdviceToStartAnotherIndexMindsTheSavedCopies(t *testing.T) {
	m, server, rows := crawled(t, "a red fox", "b red fox")
	night := stages.Config{Index: filepath.Join(t.TempDir(), "index")}
	judged(t, night, rows...)
	night.Inputs, night.Out = []string{filepath.Join(t.TempDir(), "renamed.jsonl")}, t.TempDir()
	_ = os.WriteFile(night.Inputs[0], encode(object{"id": "a", "body": "red fox"}), 0o666)
	expectAdvice := func(hasCopies bool) {
		t.Helper()
		for _, night.Text = range [][]string{nil, {"body"}} {
			_, err := stages.Run(t.Context(), night)
			said := fmt.Sprint(err)
			if !stages.IsBadInput(err) || !strings.Contains(said, "start another index") || strings.Contains(said, "choose with") ||
				strings.Contains(said, "--undo") != hasCopies {
				t.Errorf("with copies %v: %v", hasCopies, err)
			}
		}
	}
	expectAdvice(false)
	_, err := apply(t, server, night.Index)
	expectHeld(t, m, err, "a")
	expectAdvice(true)
	_, err = apply(t, server, night.Index, undo)
	expectHeld(t, m, err, "a b")
	expectAdvice(false)
}

func TestWhatItsOwnerDeletesBetweenAppliesStaysDeleted(t *testing.T) {
	for _, text := range []string{"red fox", "green frog"} {
		for _, change := range []func(*ApplyOptions){func(*ApplyOptions) {}, undo} {
			m, server, _ := crawled(t, "a red fox", "b red fox", "c blue hen", "d blue hen")
			index := filepath.Join(t.TempDir(), "index")
			_, err := m.pull(t, server, index)
			expectHeld(t, m, err, "a c")
			m.versions["b"], m.texts["b"] = 5, text
			m.judge(t, index)
			clear(m.versions)
			m.versions["e"], m.texts["e"] = 0, "owl"
			m.judge(t, index)

			got, err := apply(t, server, index, change, dryRun)
			if err != nil || !slices.Equal(got.Restored.IDs, []string{"d"}) {
				t.Errorf("a dry run gave %+v, %v", got, err)
			}
			_, err = apply(t, server, index, change)
			expectHeld(t, m, err, "d e")
			if left := savedText(t, index); strings.Contains(left, "red fox") {
				t.Errorf("the outdated copy is still there:\n%s", left)
			}
		}
	}
}

func TestARollbackOutdatesNoCopy(t *testing.T) {
	m, server, _ := crawled(t, "a red fox", "b blue hen")
	index := filepath.Join(t.TempDir(), "index")
	m.versions["b"] = 900
	m.judge(t, index)
	m.versions["b"], m.texts["b"] = 3, "red fox" // in an index that has been made anew
	_, err := m.pull(t, server, index)
	expectHeld(t, m, err, "a")
	if _, err := stages.Rollback(t.Context(), stages.Config{Index: index, Out: t.TempDir()}); err != nil {
		t.Fatal(err)
	}
	_, err = apply(t, server, index, undo)
	expectHeld(t, m, err, "a b")
}

func TestAPageThatAPullHasShownIsNotWaitedFor(t *testing.T) {
	m, server, _ := crawled(t, "a red fox", "c blue hen")
	index := filepath.Join(t.TempDir(), "index")
	m.judge(t, index)
	delete(m.versions, "a")
	m.judge(t, index)
	m.versions["a"] = 5
	m.judge(t, index)

	// Its owner deletes it again, and two copies of it arrive.
	delete(m.versions, "a")
	for _, id := range []string{"x", "y"} {
		m.versions[id], m.texts[id] = 0, "red fox"
	}
	got, err := m.pull(t, server, index)
	expectHeld(t, m, err, "c x")
	if got.Missing != 0 {
		t.Errorf("%d pages are to be fed", got.Missing)
	}
}

package report

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/consume/export"
	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages"
)

// nights is an index, with the reports of what is done to it.
type nights struct {
	*testing.T
	dir string
}

func (n nights) check(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n nights) config(out string) stages.Config {
	return stages.Config{Index: filepath.Join(n.dir, "index"), Out: filepath.Join(n.dir, out)}
}

// run runs a snapshot of pages, each of which is a letter for its text and then more of its id.
func (n nights) run(config stages.Config, ids string) {
	var lines strings.Builder
	for id := range strings.FieldsSeq(ids) {
		fmt.Fprintf(&lines, `{"id":%q,"text":"all about the letter %c"}`+"\n", id, id[0])
	}
	config.Inputs, config.SnapshotAll = []string{config.Out + ".jsonl"}, true
	n.check(os.WriteFile(config.Inputs[0], []byte(lines.String()), 0o666))
	_, err := stages.Run(n.Context(), config)
	n.check(err)
}

// page returns the text of a report, without its markup.
func (n nights) page(out string, ids ...string) string {
	outcome, err := Write(n.Context(), Config{Result: filepath.Join(n.dir, out), IDs: ids})
	n.check(err)
	html, err := os.ReadFile(outcome.File)
	n.check(err)
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(string(html), " ")), " ")
}

func (n nights) says(page string, parts ...string) {
	n.Helper()
	for _, part := range parts {
		if !strings.Contains(page, part) {
			n.Errorf("the report lacks %q:\n%s", part, page)
		}
	}
}

func (n nights) exported(out, action string) []string {
	var list strings.Builder
	o := export.Options{Options: worklist.Options{From: filepath.Join(n.dir, out), To: worklist.IDs, Action: action}, Stdout: &list}
	_, err := export.Run(n.Context(), o)
	n.check(err)
	return strings.Fields(list.String())
}

func TestANightsReportAgreesWithExportAndChanges(t *testing.T) {
	n := nights{t, t.TempDir()}
	for i, night := range []struct {
		ids, headline string
		back          int
	}{
		{"a1 a2 a3 b1 b2 c1 c2 d1", "4 of 8 documents would be dropped", 0},
		{"a2 a3 b2 c1 c2 c3", "6 documents would go: 3 duplicates and 3 removed", 2}, // a3 is both a row and a change
		{"a2 a3 b2 c2 c3 d1", "3 documents would go: 2 duplicates and 1 removed", 2},
	} {
		out := fmt.Sprint("night", i)
		n.run(n.config(out), night.ids)
		page := n.page(out)
		deletes, restores := n.exported(out, worklist.Delete), n.exported(out, worklist.Restore)
		n.says(page, night.headline, fmt.Sprintf("Brought back %d ", night.back))
		if !strings.HasPrefix(night.headline, fmt.Sprint(len(deletes), " ")) || len(restores) != night.back {
			t.Errorf("night %d: export lists %q and %q", i, deletes, restores)
		}
		limits := corpus.Limits{Memory: 1 << 26, Document: 1 << 20}
		columns := []string{"id", "status", "duplicate_of"}
		n.check(result.ReadTable(t.Context(), filepath.Join(n.dir, out, "changes"), columns, limits, func(values []corpus.Value) error {
			id := text(values[0])
			kind := map[string]changeKind{"removed": removed, "duplicate": droppedFor}[text(values[1])]
			if slices.Contains(restores, id) {
				kind = broughtBack
			}
			n.says(page, strings.TrimSpace(fmt.Sprintf("%s %s %s", id, cmp.Or(kind, regrouped), text(values[2]))))
			return nil
		}))
		if i == 1 {
			n.says(n.page(out, "a3"), "Asked for 1 ")
		}
	}
}

func TestAReportSaysWhatKindOfNightItIs(t *testing.T) {
	n := nights{t, t.TempDir()}
	n.run(n.config("first"), "a1 a2 b1 b2 c1 c2")
	for _, id := range []string{"a1", "b1"} {
		config := n.config("without-" + id)
		config.Deleted = config.Out + ".txt"
		n.check(os.WriteFile(config.Deleted, []byte(id), 0o666))
		_, err := stages.Run(t.Context(), config)
		n.check(err)
	}
	n.says(n.page("without-b1"), "Brought back 1 ", "Still to be fed 1 ", "b2 Brought back", "a2 Still to be fed", "batchdedup explain")
	if _, err := Write(t.Context(), Config{Result: filepath.Join(n.dir, "without-b1"), IDs: []string{"c2"}}); !strings.Contains(fmt.Sprint(err), "explain") {
		t.Errorf("--id of a page that an earlier night has dropped: %v", err)
	}

	dry := n.config("dry")
	dry.DryRun = true
	n.run(dry, "a2 b2 c1 c2 d1")
	n.says(n.page("dry"), "A dry run: what would change on night 4", "The index is unchanged. It would have 5 documents")

	_, err := stages.Rollback(t.Context(), n.config("undone"))
	n.check(err)
	n.says(n.page("undone"), "Night 3 undone. 1 document would go", "What the rollback of night 3 changes")

	rebuild := n.config("rebuilt")
	rebuild.Threshold, rebuild.Width, rebuild.Drop = 0.5, 1, "similar"
	_, err = stages.Rebuild(t.Context(), rebuild)
	n.check(err)
	page := n.page("rebuilt")
	n.says(page, "Rebuilt under other settings", "What the rebuild changes", "Earlier documents 4 ")
	if strings.Contains(page, "Rows to drop") {
		t.Error("a rebuild has no rows")
	}

	outcome, err := Write(t.Context(), Config{Result: rebuild.Out, Out: filepath.Join(n.dir, "site") + "/"})
	if err != nil || outcome.File != filepath.Join(n.dir, "site", Name) {
		t.Errorf("--out with a folder gave %+v, %v", outcome, err)
	}
}

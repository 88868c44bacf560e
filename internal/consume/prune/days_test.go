package prune

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/consume/explain"
	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table"
	"github.com/batchdedup/batchdedup/stages"
)

// days is a Delta table with an index, and the result of its latest night.
type days struct {
	lake
	t      *testing.T
	config stages.Config
}

func eachDelta(t *testing.T, test func(*days)) {
	for _, name := range []string{"delta", "delta with vectors"} {
		t.Run(name, func(t *testing.T) {
			l := lakes[name](t)
			test(&days{l, t, stages.Config{Inputs: []string{l.root}, Index: t.TempDir(), Out: t.TempDir(), Overwrite: true}})
		})
	}
}

// next makes the table's next commit.
func (d *days) next(actions ...string) {
	d.commit(len(must(filepath.Glob(filepath.Join(d.root, "_delta_log/*.json")))), actions...)
}

// append adds a file, which is later than all others.
func (d *days) append(name string, ids ...int64) {
	d.next(strings.Replace(d.add(name, ids...), `"size"`, `"modificationTime":1,"size"`, 1))
}

func (d *days) night(wantRead int64) *result.Summary {
	d.t.Helper()
	summary := must(stages.Run(d.t.Context(), d.config))
	if summary.Documents != wantRead || len(summary.Warnings) > 0 && wantRead < 3 {
		d.t.Errorf("the night read %d rows, want %d; it warned %q", summary.Documents, wantRead, summary.Warnings)
	}
	return summary
}

func (d *days) apply(from, want string) {
	d.t.Helper()
	if must(Apply(d.t.Context(), from, Commit)); d.ids() != want {
		d.t.Fatalf("the table has %s, want %s", d.ids(), want)
	}
}

func TestABatchThatComesAgainGoesAndOnlyItIsRead(t *testing.T) {
	eachDelta(t, func(d *days) {
		d.night(6)
		d.apply(d.config.Out, keptRows)
		d.append("c.parquet", 3, 4)
		if live := d.night(2).Index.Live; live != 5 {
			t.Errorf("the index has %d rows", live)
		}
		// The id 3 has a kept row, so a list of ids must not have it.
		list := must(worklist.Open(t.Context(), worklist.Options{From: d.config.Out, To: worklist.IDs, Action: worklist.Delete}))
		defer list.Close()
		for change := range list.Changes(t.Context(), worklist.Delete) {
			if change.ID == "3" {
				t.Error("the id of a kept row is listed")
			}
		}
		if x := must(explain.Explain(t.Context(), d.config.Index, "3")); !x.Keep || x.FirstSeen.Unix() == 0 {
			t.Errorf("explain gave %+v", x)
		}
		d.apply(d.config.Out, "1 2 3 4")
		if again := must(Apply(t.Context(), d.config.Index, Commit)); again.Outcome != table.AlreadyApplied {
			t.Errorf("the next apply: %+v", again)
		}
	})
}

func TestAMissedApplyIsMadeUp(t *testing.T) {
	eachDelta(t, func(d *days) {
		d.night(6)
		d.append("c.parquet", 4)
		d.night(1)
		d.next(`{"remove":{"path":"c.parquet"}}`) // which holds no dropped row and no keeper
		d.apply(d.config.Index, keptRows)
	})
}

func TestNewerRowsDisplaceEarlierOnesDayAfterDay(t *testing.T) {
	eachDelta(t, func(d *days) {
		d.config.Keep = []string{"id:desc"}
		d.night(6)
		d.apply(d.config.Out, "3 12 21")
		d.append("c.parquet", 31)
		d.night(1)
		d.apply(d.config.Out, "3 12 31")
		d.append("d.parquet", 22)
		d.night(1)
		d.apply(d.config.Out, "3 22 31")
	})
}

func TestNoRowGoesForAKeeperThatHasLeft(t *testing.T) {
	eachDelta(t, func(d *days) {
		d.night(6)
		d.next(`{"remove":{"path":"a.parquet"}}`)
		if _, err := Apply(t.Context(), d.config.Index, Commit); !errors.Is(err, table.ErrChanged) {
			t.Errorf("apply gave %v", err)
		}
		d.night(0)
		d.apply(d.config.Index, "3 12 21")
	})
}

func TestRowsAreReadAgainIfTheirOriginsAreRemoved(t *testing.T) {
	l := lakes["delta"](t)
	d := &days{l, t, stages.Config{Inputs: []string{l.root}, Index: t.TempDir(), Out: t.TempDir(), Overwrite: true}}
	d.night(6)
	d.apply(d.config.Index, keptRows)
	d.night(0)
	check(os.RemoveAll(filepath.Join(l.root, "_batchdedup_origins")))
	d.append("c.parquet", 31)
	d.night(4)
	d.apply(d.config.Index, keptRows)
}

func TestADryRunIsNotApplied(t *testing.T) {
	eachDelta(t, func(d *days) {
		d.config.DryRun = true
		d.night(6)
		if _, err := Apply(t.Context(), d.config.Out, Commit); !corpus.IsInputError(err) || d.ids() != allRows {
			t.Errorf("apply gave %v, and the table has %s", err, d.ids())
		}
	})
}

func TestAProtectedIDStaysProtectedWhereverItMoves(t *testing.T) {
	eachDelta(t, func(d *days) {
		d.config.Protect = filepath.Join(t.TempDir(), "ids.txt")
		check(os.WriteFile(d.config.Protect, []byte("21\n33\n"), 0o666))
		d.night(6)
		d.config.Protect = ""
		d.next(`{"remove":{"path":"b.parquet"}}`, d.add("c.parquet", 21, 3, 12, 33))
		d.night(4)
		d.apply(d.config.Index, "2 21 33")
	})
}

func TestATableWithoutIDsAndItsCompactionMeetNoGuard(t *testing.T) {
	l := lake{root: t.TempDir()}
	const schema = `{"type":"struct","fields":[{"name":"text","type":"string"}]}`
	l.commit(0, `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`,
		fmt.Sprintf(`{"metaData":{"format":{"provider":"parquet"},"schemaString":%q}}`, schema), l.add("a.parquet", 1, 2, 11))
	d := &days{l, t, stages.Config{Inputs: []string{l.root}, Index: t.TempDir(), Out: t.TempDir(), Overwrite: true, MaxChange: new(0.1)}}
	d.night(3)
	d.next(`{"remove":{"path":"a.parquet"}}`, l.add("b.parquet", 1, 2, 11, 12))
	d.night(4)
	x := must(explain.Explain(t.Context(), d.config.Index, filepath.Join(l.root, "b.parquet#3")))
	if applied := must(Apply(t.Context(), d.config.Index, Commit)); applied.Rows != 2 || x.Keeper == nil || x.Keeper.Row != 1 {
		t.Errorf("apply gave %+v, and explain %+v", applied, x)
	}
}

// In format 2, an index knew the rows of the table that it followed by their ids, as it does those of plain files.
func TestAnIndexThatKnewRowsByIDLearnsTheirPlaces(t *testing.T) {
	eachDelta(t, func(d *days) {
		ctx, plain := t.Context(), lake{root: t.TempDir()}
		plain.putRows("a.parquet", 1, 11, 2, 21, 3, 12)
		plain.put(".protect", []byte("21"))
		must(stages.Run(ctx, stages.Config{Inputs: []string{plain.root}, Index: d.config.Index, Out: t.TempDir(), Protect: plain.root + "/.protect"}))
		s := must(store.Open(ctx, d.config.Index))
		before := must(index.Load(ctx, s))
		after := *before
		after.Follows = &index.Following{Seen: index.SeenTable{Table: must(input.List(ctx, []string{d.root}, nil))[0].Table}}
		check(index.Commit(ctx, s, before, &after))
		if _, err := Apply(ctx, d.config.Index, Commit); !corpus.IsInputError(err) {
			t.Errorf("before a night, apply gave %v", err)
		}
		d.night(6)
		d.apply(d.config.Index, "2 3 21")
		d.next(d.add("c.parquet", 21))
		d.night(1)
		d.apply(d.config.Index, "2 3 21 21")
	})
}

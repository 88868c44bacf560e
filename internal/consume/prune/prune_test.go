package prune

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store/storetest"
	"github.com/batchdedup/batchdedup/io/table"
)

const (
	allRows  = "1 2 3 11 12 21"
	keptRows = "1 2 3"
	vectors  = `"deletionVectors"`
)

var lakes = map[string]func(*testing.T) lake{
	"delta": func(t *testing.T) lake {
		return newDelta(t.TempDir(), "", `"changeDataFeed"`, `"delta.enableChangeDataFeed":"true"`)
	},
	"delta with vectors": func(t *testing.T) lake {
		return newDelta(t.TempDir(), vectors, vectors, `"delta.enableDeletionVectors":"true"`)
	},
	"iceberg": newIceberg,
}

// After each operation in turn, the store either is never heard from again, as in a kill, or loses only that answer.
func TestAFailureAtEachOperationLeavesTheOldVersionOrTheNew(t *testing.T) {
	for name, newLake := range lakes {
		t.Run(name, func(t *testing.T) {
			for _, isKill := range []bool{true, false} {
				l := newLake(t)
				out := l.run(t)
				for last := 1; l.ids() != keptRows; last++ {
					count := 0
					ctx := hooked(t.Context(), func(_ string, do func() error) error {
						count++
						if count > last && isKill {
							return errKilled
						}
						if err := do(); count != last {
							return err
						}
						return errKilled
					})
					_, err := Apply(ctx, out, Commit)
					if got := l.ids(); got != keptRows && (got != allRows || err == nil || count < last) {
						t.Fatalf("after operation %d, apply gave %v and the table has %s", last, err, got)
					}
				}
				if again := must(Apply(t.Context(), out, Commit)); again.Outcome != table.AlreadyApplied {
					t.Errorf("the next apply: %+v", again)
				}
			}
		})
	}
}

func TestADeltaCommitThatLosesARace(t *testing.T) {
	for name, c := range map[string]struct {
		winner func(lake) string
		err    error
		want   string
	}{
		"to an append": {func(l lake) string { return l.add("c.parquet", 31) }, nil, "1 2 3 31"},
		"to a delete":  {func(lake) string { return `{"remove":{"path":"a.parquet"}}` }, table.ErrChanged, "3 12 21"},
	} {
		t.Run(name, func(t *testing.T) {
			l := lakes["delta"](t)
			out := l.run(t)
			raced := false
			_, err := Apply(hooked(t.Context(), func(operation string, do func() error) error {
				if operation == "swap" && !raced {
					raced = true
					l.commit(1, c.winner(l))
				}
				return do()
			}), out, Commit)
			if !errors.Is(err, c.err) || l.ids() != c.want {
				t.Errorf("apply gave %v, and the table has %s", err, l.ids())
			}
			if left := must(filepath.Glob(filepath.Join(l.root, "part-*"))); err != nil && len(left) > 0 {
				t.Errorf("a refused commit left %v", left)
			}
		})
	}
}

func TestADeltaTableInABucket(t *testing.T) {
	l := newDelta(storetest.StartS3(t).URL+"/t", vectors, vectors, `"delta.enableDeletionVectors":"true"`)
	must(Apply(t.Context(), l.run(t), Commit))
	l.commit(2, l.add("0.parquet", 13)) // it sorts first, so the row to go now follows a deleted one
	must(Apply(t.Context(), l.run(t), Commit))
	if got := l.ids(); got != "1 2 13" {
		t.Errorf("the table has %s", got)
	}
}

func TestUnknownFeaturesAreRefusedByName(t *testing.T) {
	refused := func(err error, name string) {
		t.Helper()
		if !corpus.IsInputError(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want a refusal of %s", err, name)
		}
	}
	_, err := input.List(t.Context(), []string{newDelta(t.TempDir(), `"catalogManaged"`, "", "").root}, nil)
	refused(err, "catalogManaged")
	for _, feature := range []string{"icebergCompatV2", "rowTracking"} {
		_, err = Apply(t.Context(), newDelta(t.TempDir(), "", `"`+feature+`"`, "").run(t), DryRun)
		refused(err, feature)
	}
	metadata := filepath.Join(t.TempDir(), "v1.metadata.json")
	check(os.WriteFile(metadata, []byte(`{"format-version":3}`), 0o666))
	_, err = input.List(t.Context(), []string{metadata}, nil)
	refused(err, "format version 3")

	gap := lakes["delta"](t)
	gap.commit(2, gap.add("c.parquet", 4))
	_, err = input.List(t.Context(), []string{gap.root}, nil)
	refused(err, "commit 1")
}

func TestAWriterThatCannotSeeOurCommitIsRefused(t *testing.T) {
	uniform := newDelta(t.TempDir(), "", "", `"delta.universalFormat.enabledFormats":"hudi"`)
	dynamo := newDelta(storetest.StartS3(t).URL+"/t", "", "", "")
	dynamo.put(fmt.Sprintf("_delta_log/.tmp/%020d.json.a", 0), []byte("{}"))
	for name, l := range map[string]lake{"UniForm": uniform, "DynamoDB": dynamo} {
		if _, err := Apply(t.Context(), l.run(t), Commit); !corpus.IsInputError(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want a refusal of %s", err, name)
		}
	}
}

// These tables' logs have no statistics, as one has none that a checkpoint holds only as a struct.
func TestFilesThatLoseRowsHaveBounds(t *testing.T) {
	clustered := newDelta(t.TempDir(), "", `"domainMetadata","clustering"`, `"delta.dataSkippingNumIndexedCols":"0"`)
	for want, l := range map[string]lake{`{\"id\":2,`: clustered, `{\"id\":11,`: lakes["delta with vectors"](t)} {
		must(Apply(t.Context(), l.run(t), Commit))
		commit := string(must(os.ReadFile(filepath.Join(l.root, fmt.Sprintf("_delta_log/%020d.json", 1)))))
		if !strings.Contains(commit, `\"maxValues\":`+want) {
			t.Errorf("want the upper bound %s in %s", want, commit)
		}
	}
}

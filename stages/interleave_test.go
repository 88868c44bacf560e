package stages

// One writer is paused at each of its operations on a store in turn, for longer than its lease. Meanwhile
// a reader opens the index, and a second writer runs a night. Then the first goes on.

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/store/storetest"
)

// pagesOf returns documents named by letters, of which a and b are copies, and so are d and e.
func pagesOf(ids string) (docs []doc) {
	seeds := map[rune]uint64{'a': 1, 'b': 1, 'c': 2, 'd': 3, 'e': 3, 'f': 4}
	for _, id := range ids {
		docs = append(docs, doc{id: string(id), text: newWriter(seeds[id], 1<<30).text(40)})
	}
	return docs
}

// A workList is the ids that a night's result tells a search engine to delete and to feed again.
type workList struct{ Delete, Restore []string }

func readWorkList(t failer, out string) (list workList) {
	for _, folder := range []string{"changes", "clusters"} {
		for _, row := range readVerdicts(t, out, folder) {
			if !row.Keep {
				list.Delete = append(list.Delete, row.ID)
			}
		}
	}
	for _, row := range readVerdicts(t, out, "_restored") {
		list.Restore = append(list.Restore, row.ID)
	}
	return list
}

// keptIn reads all of an index, and returns whether it keeps each id that it knows.
func keptIn(t *testing.T, reader *index.Reader) map[string]bool {
	t.Helper()
	defer reader.Close()
	check(t, reader.Check())
	kept := map[string]bool{}
	check(t, reader.Documents(func(d *index.Document) error {
		kept[string(d.IDValue().Bytes)] = d.Status != record.Removed && d.Status.IsKept() // the latest position counts
		return nil
	}))
	return kept
}

// An interleaving is one try. The index is in a place of its own, and the results are in a folder.
type interleaving struct {
	*testing.T
	index, results string
	inputs         map[string]string // by the ids in them
	outs           []string
}

func (x *interleaving) night(ctx context.Context, name, ids string) error {
	out := filepath.Join(x.results, name)
	x.outs = append(x.outs, out)
	_, err := Run(ctx, Config{Inputs: []string{x.inputs[ids]}, Index: x.index, Out: out, SnapshotAll: true, Workers: 1})
	return err
}

// run pauses the first writer at an operation, and reports whether that has so many.
func (x *interleaving) run(at int64, pause func()) bool {
	plain := hook(func() error { return nil }).in(x.Context())
	check(x, x.night(plain, "monday", "abc"))
	x.outs = nil
	readers := []*index.Reader{must(index.Open(plain, x.index))}

	var count atomic.Int64
	pausing := hook(func() error {
		if count.Add(1) != at {
			return nil
		}
		pause()
		readers = append(readers, must(index.Open(plain, x.index)))
		// In a folder the paused writer keeps its lock.
		if err := x.night(plain, "second", "bcde"); err != nil && !errors.Is(err, store.ErrLocked) {
			x.Errorf("operation %d: the second writer failed: %v", at, err)
		}
		return nil
	})
	err := x.night(pausing.in(x.Context()), "first", "bcf")
	if count.Load() < at {
		check(x, err)
		return false
	}
	check(x, x.night(plain, "last", "bcdef"))
	check(x, Compact(plain, Config{Index: x.index, Work: filepath.Join(x.results, "work")}, false))

	for _, reader := range readers {
		keptIn(x.T, reader) // each can still read all that it opened
	}
	kept := keptIn(x.T, must(index.Open(plain, x.index)))
	same(x, kept, map[string]bool{"a": false, "b": true, "c": true, "d": true, "e": false, "f": true})
	x.checkPublished(at, workList{Delete: []string{"a", "e"}, Restore: []string{"b"}})
	return true
}

// checkPublished demands that each piece of work is in some result that is complete.
func (x *interleaving) checkPublished(at int64, want workList) {
	told := map[string]bool{}
	for _, out := range x.outs {
		if !exists(filepath.Join(out, result.SummaryFile)) {
			continue
		}
		list := readWorkList(x, out)
		for _, id := range list.Delete {
			told["delete "+id] = true
		}
		for _, id := range list.Restore {
			told["restore "+id] = true
		}
	}
	for action, ids := range map[string][]string{"delete ": want.Delete, "restore ": want.Restore} {
		for _, id := range ids {
			if !told[action+id] {
				x.Fatalf("operation %d: no published list says to %s; they have %v", at, action+id, told)
			}
		}
	}
}

// interleave takes a function that gives each try a place for its index, and a way to outwait a lease there.
func interleave(t *testing.T, setUp func(*testing.T) (place string, pause func())) {
	inputs := map[string]string{}
	for _, ids := range []string{"abc", "bcf", "bcde", "bcdef"} {
		inputs[ids] = writeDocs(t, t.TempDir(), pagesOf(ids), 1)
	}
	var at int64
	for paused := true; paused; {
		at++
		paused = false
		t.Run(fmt.Sprint(at), func(t *testing.T) {
			place, pause := setUp(t)
			paused = (&interleaving{T: t, index: place, results: t.TempDir(), inputs: inputs}).run(at, pause)
		})
	}
	if at <= 100 {
		t.Errorf("a night has more than %d operations", at-1)
	}
}

func TestTwoWritersAndAReaderInAFolder(t *testing.T) {
	t.Parallel()
	interleave(t, func(t *testing.T) (string, func()) { return t.TempDir(), func() {} })
}

func TestTwoWritersAndAReaderOnS3(t *testing.T) {
	interleave(t, func(t *testing.T) (string, func()) {
		s3 := storetest.StartS3(t)
		return s3.URL + "/index", func() { s3.Clock.Advance(storetest.LongerThanLease) }
	})
}

func TestAnUnpublishedNightsWorkIsInTheNextList(t *testing.T) {
	t.Parallel()
	inputs := map[string]string{}
	for _, ids := range []string{"abc", "bcde", "bcdf"} {
		inputs[ids] = writeDocs(t, t.TempDir(), pagesOf(ids), 1)
	}
	committed := 0
	for at := int64(1); ; at++ {
		x := &interleaving{T: t, index: t.TempDir(), results: t.TempDir(), inputs: inputs}
		plain := new(fault).in(t.Context())
		check(t, x.night(plain, "monday", "abc"))
		x.outs = nil
		crash := &fault{at: at, crash: true}
		if x.night(crash.in(t.Context()), "tuesday", "bcde") == nil {
			break
		}
		want := workList{Delete: []string{"a"}, Restore: []string{"b"}}
		if must(index.Open(plain, x.index)).Nights == 2 {
			want.Delete = append(want.Delete, "e")
			committed++
		}
		check(t, x.night(plain, "wednesday", "bcdf"))
		x.checkPublished(at, want)
	}
	if committed == 0 {
		t.Error("no crash came after the commit")
	}
}

package shuffle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// memory is a Source with one file.
type memory struct {
	bytes.Buffer
	reads int
}

func (m *memory) ReadAt(_ context.Context, _ string, p []byte, offset int64) (int, error) {
	m.reads++
	return bytes.NewReader(m.Bytes()).ReadAt(p, offset)
}

func comparePairs(a, b Pair) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value))
}

// numbers draws a source of numbers that are spread evenly, narrowly or in clumps.
func numbers(t *rapid.T, label string) func() uint64 {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, label), 0))
	mask := rapid.SampledFrom([]uint64{0, 3, 0xffff, 0xff000000000000ff, 1<<64 - 1}).Draw(t, label+" mask")
	return func() uint64 { return random.Uint64() & mask }
}

func someRange(t *rapid.T) Range {
	n := rapid.IntRange(1, 3).Draw(t, "partitions")
	return Partition(rapid.IntRange(0, n-1).Draw(t, "partition"), n)
}

func TestPairsComeBackSortedOnce(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var file memory
		sorter := NewPairSorter(NewFile("f", &file), rapid.IntRange(1<<12, 1<<19).Draw(t, "memory"))
		key, value, keys := numbers(t, "key"), numbers(t, "value"), someRange(t)
		var want, got []Pair
		for range rapid.IntRange(0, 30_000).Draw(t, "count") {
			p := Pair{key(), value()}
			sorter.Add(p.Key, p.Value)
			if p.Key >= keys.First && p.Key <= keys.Last {
				want = append(want, p)
			}
		}
		runs, err := sorter.Finish()
		s := New(context.Background(), &file, 1<<12, dir)
		defer s.Close()
		in := s.Pairs(runs, keys, rapid.IntRange(0, 1<<21).Draw(t, "merge memory"))
		for in.Next() {
			got = append(got, in.Pair)
		}
		slices.SortFunc(want, comparePairs)
		want = slices.Compact(want)
		if err != nil || in.Err() != nil || !slices.Equal(got, want) {
			t.Fatalf("got %d pairs, want %d (%v, %v)", len(got), len(want), err, in.Err())
		}
	})
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
}

// sortAll sorts pairs with the given memory, and returns a cursor over them.
func sortAll(t *testing.T, pairs []Pair, limit int) *PairCursor {
	file := new(memory)
	sorter := NewPairSorter(NewFile("f", file), limit)
	for _, p := range pairs {
		sorter.Add(p.Key, p.Value)
	}
	runs, err := sorter.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return New(t.Context(), file, 1<<16, t.TempDir()).Pairs(runs, All(), 1<<24)
}

func TestHashesThatTurnNarrowComeBackSorted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var want, got []Pair
	for i := range uint64(600_000) {
		key := random.Uint64()
		if i > 300_000 && i%3 > 0 {
			key %= 1000
		}
		want = append(want, Pair{key, i % 50})
	}
	for in := sortAll(t, want, 4<<20); in.Next(); {
		got = append(got, in.Pair)
	}
	slices.SortFunc(want, comparePairs)
	if want = slices.Compact(want); !slices.Equal(got, want) {
		t.Fatalf("got %d pairs, want %d", len(got), len(want))
	}
}

func TestSkippingRareKeysLosesNoRepeatedKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var pairs []Pair
	want := map[uint64]int{}
	for i := range 200_000 {
		key, copies := random.Uint64(), 1
		if i%50_000 == 0 {
			copies = 20_000 // more than a batch
		} else if i%10 == 0 {
			copies = 2
		}
		for value := range uint64(copies) {
			pairs = append(pairs, Pair{key, value})
		}
		if copies > 1 {
			want[key] = copies
		}
	}
	random.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	in := sortAll(t, pairs, 1<<18)
	in.SkipRare(2)
	got, singles := map[uint64]int{}, 0
	for key := range in.Keys() {
		if n := len(slices.Collect(in.Values())); n > 1 {
			got[key] = n
		} else {
			singles++
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %d repeated keys, want %d", len(got), len(want))
	}
	if singles > 150_000 {
		t.Errorf("%d of 180000 single keys are left", singles)
	}
}

func TestRecordsComeBackSorted(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var file memory
		sorter := NewRecordSorter(NewFile("f", &file), rapid.IntRange(1<<12, 1<<20).Draw(t, "memory"))
		key, content, keys := numbers(t, "key"), numbers(t, "value"), someRange(t)
		var want, got []string
		for i := range rapid.IntRange(0, 2000).Draw(t, "count") {
			k, v := key(), bytes.Repeat(fmt.Append(nil, content()), i%7)
			if i == 1000 {
				v = make([]byte, 2*arenaChunkSize)
			}
			sorter.Add(k, v[:len(v)/2], v[len(v)/2:])
			if k >= keys.First && k <= keys.Last {
				want = append(want, fmt.Sprintf("%016x%s", k, v))
			}
		}
		runs, err := sorter.Finish()
		s := New(context.Background(), &file, 1<<12, dir)
		defer s.Close()
		in := s.Records(runs, keys, rapid.IntRange(0, 1<<21).Draw(t, "merge memory"))
		for in.Next() {
			got = append(got, fmt.Sprintf("%016x%s", in.Key, in.Value))
		}
		slices.Sort(want)
		if err != nil || in.Err() != nil || !slices.Equal(got, want) {
			t.Fatalf("got %d records, want %d (%v, %v)", len(got), len(want), err, in.Err())
		}
	})
}

func TestEveryDamagedByteIsNoticed(t *testing.T) {
	var file memory
	w := NewStreamWriter(NewFile("f", &file))
	_, _ = w.Write(bytes.Repeat([]byte("compressible "), 50))
	_, _ = w.Write([]byte("and a second block"))
	runs, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	whole := slices.Clone(file.Bytes())
	for i := range int(runs[0].Index) {
		flipped := slices.Clone(whole)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			s := New(t.Context(), &memory{Buffer: *bytes.NewBuffer(damaged)}, 64, "")
			if _, err := io.ReadAll(s.Stream(runs)); !errors.As(err, new(*CorruptError)) {
				t.Fatalf("damage at byte %d: got %v", i, err)
			}
		}
	}
}

func TestLongRunKeepsASmallIndex(t *testing.T) {
	var file memory
	w := NewRecordWriter(NewFile("f", &file))
	const blocks = 3 * maxMarks
	for key := range uint64(blocks) {
		w.Add(key)
		w.endBlock()
	}
	runs, err := w.Finish()
	if err != nil || len(w.file.marks) > maxMarks {
		t.Fatalf("%d marks, %v", len(w.file.marks), err)
	}
	in := New(t.Context(), &file, 1<<10, "").Records(runs, Range{70_001, 70_001}, 1<<20)
	if !in.Next() || in.Key != 70_001 || in.Next() || file.reads > 3 {
		t.Errorf("found key %d in %d reads (%v)", in.Key, file.reads, in.Err())
	}
}

func TestFullSorterAllocatesOnlyEachRunsIndex(t *testing.T) {
	sorter := NewPairSorter(NewFile("f", io.Discard), 1<<16)
	sorter.runs = make([]Run, 0, 100)
	fill := func() {
		for range 2048 {
			sorter.Add(rand.Uint64(), 1)
		}
	}
	for range 10 {
		fill()
	}
	if n := testing.AllocsPerRun(20, fill); n > 1 {
		t.Errorf("%v allocations for each run", n)
	}
}

func Example() {
	var file memory
	sorter := NewPairSorter(NewFile("pairs", &file), 1<<20)
	sorter.Add(7, 2)
	sorter.Add(3, 9)
	sorter.Add(7, 1)
	runs, _ := sorter.Finish()

	shuffler := New(context.Background(), &file, 1<<20, os.TempDir())
	defer shuffler.Close()
	for in := shuffler.Pairs(runs, All(), 1<<20); in.Next(); {
		fmt.Println(in.Key, in.Value)
	}
	// Output:
	// 3 9
	// 7 1
	// 7 2
}

func TestFinderFindsKeysInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var file memory
		out := NewFile("f", &file)
		pairs, records := NewPairSorter(out, 1<<18), NewRecordSorter(out, 1<<19)
		key, want := numbers(t, "key"), map[uint64][]uint64{}
		asked := []uint64{0, key(), key()}
		for i := range uint64(rapid.IntRange(0, 20_000).Draw(t, "count")) {
			k := key()
			pairs.Add(k, i)
			records.Add(k, fmt.Appendf(nil, "%020d", i))
			want[k] = append(want[k], i)
			if i%997 == 0 {
				asked = append(asked, k)
			}
		}
		if rapid.Bool().Draw(t, "in order") {
			slices.Sort(asked)
		}
		pairRuns, _ := pairs.Finish()
		recordRuns, _ := records.Finish()
		s := New(context.Background(), &file, 1<<12, "")
		inPairs, inRecords := s.Finder(pairRuns), s.Finder(recordRuns)
		for _, k := range asked {
			var got []uint64
			inPairs.Values(k, func(v uint64) bool { got = append(got, v); return true })
			first := inRecords.First(k, nil)
			if !slices.Equal(got, want[k]) || (first != nil) != (len(got) > 0) || first != nil && string(first) != fmt.Sprintf("%020d", got[0]) {
				t.Fatalf("key %d: got %d values and record %q, want %d values", k, len(got), first, len(want[k]))
			}
		}
	})
}

func BenchmarkSort(b *testing.B) {
	for _, n := range []int{pairsInBlock, 200_000, maxPairs} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var r radix
			pairs, random := make([]Pair, n), rand.NewPCG(1, 2)
			for b.Loop() {
				for i := range pairs {
					pairs[i] = Pair{random.Uint64(), uint64(i)}
				}
				r.sort(pairs)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/pair")
		})
	}
}

func BenchmarkSorter(b *testing.B) {
	sorter, random := NewPairSorter(NewFile("runs", io.Discard), 20<<20), rand.NewPCG(1, 2)
	keys := make([]uint64, 20)
	for document := uint64(0); b.Loop(); document++ {
		for i := range keys {
			keys[i] = random.Uint64()
		}
		sorter.AddAll(keys, document)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/pair")
}

func BenchmarkMerge(b *testing.B) {
	const n = 20_000_000
	for _, count := range []int{16, 80, 800} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var file memory
			sorter, random := NewPairSorter(NewFile("runs", &file), n/count*2*pairSize), rand.NewPCG(1, 2)
			for i := range uint64(n) {
				sorter.Add(random.Uint64(), i)
			}
			runs, err := sorter.Finish()
			for b.Loop() {
				in := New(b.Context(), &file, 256<<10, b.TempDir()).Pairs(runs, All(), 64<<20)
				for in.Next() {
				}
				if err := cmp.Or(err, in.Err()); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/pair")
		})
	}
}

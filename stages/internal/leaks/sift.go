package leaks

// A reference that needs many batches is first rid of the items that cannot be found. Each anchor starts with a phrase,
// so an item can be found only if the corpus has one of its phrases that is not stock, or all of them.
//
// A filter of the items' phrases takes a 24th of the memory of their table. The corpus is passed by that, and what
// gets through is sorted together with the phrases, which tells exactly which of them the corpus has. The filters may let
// through too much, which costs time, but never too little.

import (
	"context"
	"slices"
	"strconv"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	siftStage   = task.NewStage("sift-corpus", siftTask)
	selectStage = task.NewStage("select-items", selectTask)
)

// siftFrom is the number of batches from which sifting may save more passes over the corpus than the one that it takes.
const siftFrom = 3

// filterShare is how many times as much memory a table takes as the filter of its items.
const filterShare = wordCost * 8 / bitsForPhrase

type siftArgs struct {
	mapper.Source
	Batch batch `json:"batch"`
}

// sift returns the phrases of the corpus that some item may have.
func sift(ctx context.Context, env *plan.Env, in *plan.Inputs, items task.Records, batches []batch) (seen task.Pairs, _ error) {
	for i, b := range batches {
		var specs []task.Spec[siftArgs]
		for _, source := range mapper.Sources(in, nil) {
			source.Add(itemsFile.From(items).Whole())
			specs = append(specs, task.Spec[siftArgs]{Part: source.Part, Args: siftArgs{source.Args, b}})
		}
		sifted, err := siftStage.Suffixed(suffixOf(i)).Run(ctx, env, specs)
		if err != nil {
			return nil, err
		}
		seen = slices.Concat(seen, sifted.Pairs(seenFile))
	}
	return seen, nil
}

// suffixOf returns what ends the name of a stage for the ith batch.
func suffixOf(i int) string {
	if i == 0 {
		return ""
	}
	return strconv.Itoa(i + 1)
}

func siftTask(env *plan.Env, t *task.Task, args siftArgs) (task.None, error) {
	window := t.Reserve(10)
	phrases, err := plan.Shared(env, "sift "+task.Digest(args.Batch), func() (filter, error) { return loadFilter(t, args.Batch, window) })
	if err != nil {
		return task.None{}, err
	}
	out := t.SortPairs(seenFile, t.Reserve(20))
	reader := newWordReader(env)
	var hashes []uint64
	return task.None{}, args.Open(env, t).Each(func(r *mapper.Row) error {
		for words := reader.read(r); len(words) >= phraseWords; words = words[min(phrasesAtOnce, len(words)):] {
			hashes = appendPhrases(hashes[:0], words[:min(phrasesAtOnce+phraseWords-1, len(words))])
			out.AddAll(phrases.keep(hashes), 0)
		}
		return nil
	})
}

const phrasesAtOnce = 4 << 10

// loadFilter returns a filter of the phrases of a batch of the task's items.
func loadFilter(t *task.Task, b batch, memory int) (filter, error) {
	f := newFilter(b.Bytes / filterShare)
	items := t.Shuffler().Records(task.Runs(t, itemsFile), b.Items, memory)
	var words []uint32
	var hashes []uint64
	flush := func() {
		for _, hash := range hashes {
			f.add(hash)
		}
		hashes = hashes[:0]
	}
	for items.Next() {
		it := decodeItem(items.Value)
		for _, part := range it.entries() {
			words = appendStored(words[:0], part)
			hashes = appendPhrases(hashes, words)
		}
		if len(hashes) >= phrasesAtOnce {
			flush()
		}
	}
	flush()
	return f, items.Err()
}

// bitsForPresent makes it unlikely that an item is selected for nothing, though each of its phrases may cause that.
const bitsForPresent = 64

// selectTask copies the items that may be found. Its argument is the most memory for its filter.
func selectTask(env *plan.Env, t *task.Task, room int64) (note readNote, _ error) {
	window := t.Reserve(40)
	present, err := plan.Shared(env, "select", func() (filter, error) {
		runs := task.Runs(t, presentFile)
		f := newFilter(min(task.Count(runs)*bitsForPresent/8, room))
		in := t.Shuffler().Pairs(runs, shuffle.All(), window)
		for in.Next() {
			f.add(in.Key)
		}
		return f, in.Err()
	})
	if err != nil {
		return note, err
	}
	items := t.ReadRecords(itemsFile, t.Reserve(40))
	out := t.WriteRecords(itemsFile)
	var words []uint32
	var hashes []uint64
	for items.Next() {
		it := decodeItem(items.Value)
		for _, part := range it.entries() {
			words = appendStored(words[:0], part)
			hashes = appendPhrases(hashes[:0], words)
			if mayBeFound(hashes, present, env.Leaks.Ngram) {
				out.Add(items.Key, items.Value)
				note.count(items.Key, it.cost())
				break
			}
		}
	}
	return note, nil
}

// asStock returns the hash under which the present phrases list one that is stock.
func asStock(phrase uint64) uint64 { return ^phrase }

// mayBeFound reports whether the corpus may have an anchor of an entry with some phrases.
func mayBeFound(phrases []uint64, present filter, ngram int) bool {
	if ngram == 0 {
		return slices.ContainsFunc(phrases, present.has) ||
			!slices.ContainsFunc(phrases, func(phrase uint64) bool { return !present.has(asStock(phrase)) })
	}
	needed, inARow := min(ngram-phraseWords+1, len(phrases)), 0
	for i := 0; i < len(phrases) && inARow < needed; i++ {
		if inARow++; !present.has(phrases[i]) {
			inARow = 0
		}
	}
	return inARow >= needed
}

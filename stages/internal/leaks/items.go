package leaks

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	itemsStage = task.NewStage("items", itemsTask)
	stockStage = task.NewStage("stock", stockTask)
)

// An item is one question of a benchmark, as it is stored.
type item struct {
	name  []byte // field(file) field(id)
	text  []byte
	words []byte // four bytes of each word's hash
}

func decodeItem(f record.Fields) item {
	it := item{name: f.Field(), text: f.Field()}
	it.words = f
	return it
}

func decodeName(f record.Fields) (file, id []byte) { return f.Field(), f.Field() }

// A chunk is some items, up to and including one, with the memory that they take in a table.
type chunk struct {
	Last  uint64 `json:"last"`
	Bytes int64  `json:"bytes"`
}

const (
	chunkBytes = 256 << 10
	// tableOnCluster is the size of a table where the workers' memory is not known.
	tableOnCluster = 128 << 20
	maxTable       = 8 << 30
)

// ReadItems reads the references, finds their stock phrases, and divides them into batches.
func ReadItems(ctx context.Context, env *plan.Env, in *plan.Inputs) (*Items, error) {
	specs := make([]task.Spec[plan.ItemSplit], len(in.Items))
	for i, split := range in.Items {
		specs[i] = task.Spec[plan.ItemSplit]{Part: task.Part{Keys: plan.SplitRange(i, i), Weight: split.Split.Bytes}, Args: split}
	}
	read, err := itemsStage.Run(ctx, env, specs)
	if err != nil {
		return nil, err
	}
	if len(read.Records(itemsFile)) == 0 {
		return nil, corpus.BadInputf("--reference has no items")
	}
	stock, err := stockStage.RunPartitioned(ctx, env, task.Hashes, task.None{}, phrasesFile.From(read.Pairs(phrasesFile)))
	room := int64(tableOnCluster)
	if runner := env.Runner(); !runner.External {
		room = min(runner.Resident, maxTable)
	}
	batches := packChunks(slices.Concat(read.Notes...), room)
	return &Items{records: read.Records(itemsFile), stock: stock.Pairs(stockFile), batches: batches, splits: len(specs)}, err
}

// packChunks returns ranges of items, of which each fits in so much memory.
func packChunks(chunks []chunk, room int64) []shuffle.Range {
	batches := []shuffle.Range{{}}
	var used int64
	for _, c := range chunks {
		if used > 0 && used+c.Bytes > room {
			batches = append(batches, shuffle.Range{First: batches[len(batches)-1].Last + 1})
			used = 0
		}
		batches[len(batches)-1].Last = c.Last
		used += c.Bytes
	}
	return batches
}

func itemsTask(env *plan.Env, t *task.Task, split plan.ItemSplit) (chunks []chunk, _ error) {
	out := t.WriteRecords(itemsFile)
	phrases := t.SortPairs(phrasesFile, t.Reserve(40))
	limits := corpus.Limits{Memory: int64(max(t.Reserve(50), 8<<20)), Document: int64(max(t.Total()/48, 64<<10))}
	var tokeniser passage.Tokeniser
	var text, id, name, head, words []byte
	var hashes []uint32
	number := t.Keys.First
	err := input.Read(t.Context(), split.Split, split.Columns(), limits, func(row *corpus.Row) error {
		if row.Bad != nil {
			return fmt.Errorf("the reference must be readable whole: %w", row.Bad)
		}
		text = corpus.AppendLines(text[:0], row.Values[:len(split.Text)])
		id = strconv.AppendUint(id[:0], number-t.Keys.First, 10)
		if split.ID.Name != "" {
			id = row.Values[len(split.Text)].AppendText(id[:0])
		}
		name = record.AppendField(name[:0], []byte(split.Split.Parts[row.Part].File.Name))
		name = record.AppendField(name, id)
		head = record.AppendField(record.AppendField(head[:0], name), text)

		hashes = shorten(hashes[:0], tokeniser.Hashes(text))
		words = words[:0]
		for _, hash := range hashes {
			words = binary.LittleEndian.AppendUint32(words, hash)
		}
		out.Add(number, head, words)
		if env.Leaks.Ngram == 0 {
			digest := xxh3.Hash(words) // so that copies of an item count once
			for at := 0; at+phraseWords <= len(hashes); at++ {
				phrases.Add(hashPhrase(hashes[at:at+phraseWords]), digest)
			}
		}
		if len(chunks) == 0 || chunks[len(chunks)-1].Bytes >= chunkBytes {
			chunks = append(chunks, chunk{})
		}
		chunks[len(chunks)-1].Last = number
		chunks[len(chunks)-1].Bytes += int64(itemCost + len(name) + wordCost*len(hashes))
		number++
		return nil
	})
	return chunks, err
}

// shorten appends half of each hash, which is enough to compare two given words.
func shorten(dst []uint32, hashes []uint64) []uint32 {
	for _, hash := range hashes {
		dst = append(dst, uint32(hash))
	}
	return dst
}

// stockItems is how many different items must have a phrase for it to be stock.
const stockItems = 5

func stockTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in := t.ReadPairs(phrasesFile, t.Reserve(50))
	out := t.SortPairs(stockFile, t.Reserve(50))
	for phrase := range in.Keys() {
		items := 0
		for range in.Values() {
			items++
		}
		if items >= stockItems {
			out.Add(phrase, 0)
		}
	}
	return task.None{}, nil
}

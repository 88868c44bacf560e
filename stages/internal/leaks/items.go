package leaks

import (
	"bytes"
	"context"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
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
	name []byte // field(file) field(id)
	text []byte
	// The rest is words, as four bytes of each one's hash.
	passage, question []byte
	choices           []byte // a field for each
	isDense           bool   // most of its words are single characters, as in Chinese
}

func decodeItem(f record.Fields) item {
	it := item{name: f.Field(), text: f.Field(), isDense: f.Byte() == 1, passage: f.Field(), question: f.Field()}
	it.choices = f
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
	var chunks []chunk
	for i, note := range read.Notes {
		if !note.HasWords {
			return nil, corpus.BadInputf("the reference %s gives nothing to search for, as no item has a word in %s; "+
				"name its columns with --reference-text", in.Items[i].Split.Parts[0].File.Name, strings.Join(in.Items[i].Names(), ", "))
		}
		chunks = append(chunks, note.Chunks...)
	}
	stock, err := stockStage.RunPartitioned(ctx, env, task.Hashes, task.None{}, phrasesFile.From(read.Pairs(phrasesFile)))
	room := int64(tableOnCluster)
	if runner := env.Runner(); !runner.External {
		room = min(runner.Resident, maxTable)
	}
	batches := packChunks(chunks, room)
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

type readNote struct {
	Chunks   []chunk `json:"chunks"`
	HasWords bool    `json:"has_words"`
}

// An itemWriter stores the items of one file.
type itemWriter struct {
	out     *shuffle.RecordWriter
	phrases *shuffle.PairSorter // nil if no phrase counts as stock
	note    readNote

	tokeniser                passage.Tokeniser
	text, name, value, words []byte
	hashes                   []uint32
}

func itemsTask(env *plan.Env, t *task.Task, split plan.ItemSplit) (readNote, error) {
	w := &itemWriter{out: t.WriteRecords(itemsFile)}
	if env.Leaks.Ngram == 0 {
		w.phrases = t.SortPairs(phrasesFile, t.Reserve(40))
	}
	limits := corpus.Limits{Memory: int64(max(t.Reserve(50), 8<<20)), Document: int64(max(t.Total()/12, 64<<10))}
	file, number := []byte(split.Split.Parts[0].File.Name), t.Keys.First
	err := readParts(t.Context(), &split, limits, func(p *parts) {
		if p.id == nil {
			p.id = strconv.AppendUint(nil, number-t.Keys.First, 10)
		}
		w.name = record.AppendField(record.AppendField(w.name[:0], file), p.id)
		w.add(number, p)
		number++
	})
	return w.note, err
}

// choiceLabel matches the letter before a choice, as in "(B) three", which a page need not have.
var choiceLabel = regexp.MustCompile(`^\s*(\([A-Ja-j]\)|[A-J]([).] |[．、]))`)

// leastPassage is the number of words from which a passage is evidence without its question.
const leastPassage = 25

func (w *itemWriter) add(number uint64, p *parts) {
	w.text = appendLines(w.text[:0], slices.Concat([][]byte{p.passage, p.question}, p.choices)...)
	if len(w.tokeniser.Hashes(p.passage)) < leastPassage || len(w.tokeniser.Hashes(p.question)) == 0 {
		p.question = appendLines(nil, p.passage, p.question)
		p.passage = nil
	}
	if len(w.tokeniser.Hashes(p.question)) == 0 {
		p.question = appendLines(nil, p.choices...)
		p.choices = nil
	}
	normal := w.tokeniser.Normalise(p.question)
	var isDense byte
	if words := bytes.Count(normal, []byte{' '}); utf8.RuneCount(normal) < 3*words && len(normal) > 3*words {
		isDense = 1
	}
	w.note.HasWords = w.note.HasWords || len(normal) > 0
	w.value = append(record.AppendField(record.AppendField(w.value[:0], w.name), w.text), isDense)
	size := itemCost + len(w.name)
	for _, part := range [][]byte{p.passage, p.question} {
		w.appendWords(part)
		w.addPhrases()
		size += itemCost + wordCost*len(w.hashes)
	}
	for _, choice := range p.choices {
		w.appendWords(choice[len(choiceLabel.Find(choice)):])
		size += len(w.words) + 1
	}
	w.out.Add(number, w.value)

	if len(w.note.Chunks) == 0 || w.note.Chunks[len(w.note.Chunks)-1].Bytes >= chunkBytes {
		w.note.Chunks = append(w.note.Chunks, chunk{})
	}
	last := &w.note.Chunks[len(w.note.Chunks)-1]
	last.Last = number
	last.Bytes += int64(size)
}

// appendWords appends a field with the words of a text to the item's value, and leaves them in hashes and words.
func (w *itemWriter) appendWords(text []byte) {
	w.hashes = shorten(w.hashes[:0], w.tokeniser.Hashes(text))
	w.words = w.words[:0]
	for _, hash := range w.hashes {
		w.words = binary.LittleEndian.AppendUint32(w.words, hash)
	}
	w.value = record.AppendField(w.value, w.words)
}

func (w *itemWriter) addPhrases() {
	digest := xxh3.Hash(w.words) // so that a passage counts once, however many questions it has
	for at := 0; at+phraseWords <= len(w.hashes) && w.phrases != nil; at++ {
		w.phrases.Add(hashPhrase(w.hashes[at:at+phraseWords]), digest)
	}
}

// shorten appends half of each hash, which is enough to compare two given words.
func shorten(dst []uint32, hashes []uint64) []uint32 {
	dst = slices.Grow(dst, len(hashes))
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

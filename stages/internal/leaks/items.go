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

// entries returns the words of the passage, if there is one, and of the question.
func (it *item) entries() [][]byte {
	both := [][]byte{it.passage, it.question}
	if len(it.passage) == 0 {
		return both[1:]
	}
	return both
}

// cost returns the memory that the item takes in a table.
func (it *item) cost() int {
	return 3*itemCost + len(it.name) + wordCost*(len(it.passage)+len(it.question))/4 + len(it.choices)
}

// appendStored appends the words of a part of an item.
func appendStored(dst []uint32, stored []byte) []uint32 {
	for ; len(stored) >= 4; stored = stored[4:] {
		dst = append(dst, binary.LittleEndian.Uint32(stored))
	}
	return dst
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
	items := &Items{records: read.Records(itemsFile), splits: len(specs)}
	return items, items.divide(ctx, env, in, chunks, read.Pairs(phrasesFile))
}

// divide finds the stock phrases, and packs the items that are worth a search into batches.
func (items *Items) divide(ctx context.Context, env *plan.Env, in *plan.Inputs, chunks []chunk, phrases task.Pairs) (err error) {
	room := int64(tableOnCluster)
	if runner := env.Runner(); !runner.External {
		room = min(runner.Resident, maxTable)
	}
	items.searched = items.records
	items.batches = packChunks(chunks, room)
	sifts := len(items.batches) >= siftFrom
	var seen task.Pairs
	if sifts {
		if seen, err = sift(ctx, env, in, items.records, packChunks(chunks, room*filterShare)); err != nil {
			return err
		}
	}
	counted, err := stockStage.RunPartitioned(ctx, env, task.Hashes, task.None{}, phrasesFile.From(phrases), seenFile.From(seen))
	items.stock = counted.Pairs(stockFile)
	if err != nil || !sifts {
		return err
	}
	present := presentFile.From(counted.Pairs(presentFile)).Whole()
	selected, err := selectStage.RunPartitioned(ctx, env, plan.BySplit(items.splits), room, itemsFile.From(items.records), present)
	chunks = nil
	for _, note := range selected.Notes {
		chunks = append(chunks, note.Chunks...)
	}
	items.searched = selected.Records(itemsFile)
	items.batches = packChunks(chunks, room)
	return err
}

// A batch is some items, with the memory that they take in a table.
type batch struct {
	Items shuffle.Range `json:"items"`
	Bytes int64         `json:"bytes"`
}

// packChunks returns batches of which each fits in so much memory.
func packChunks(chunks []chunk, room int64) []batch {
	batches := []batch{{}}
	for _, c := range chunks {
		if last := batches[len(batches)-1]; last.Bytes > 0 && last.Bytes+c.Bytes > room {
			batches = append(batches, batch{Items: shuffle.Range{First: last.Items.Last + 1}})
		}
		last := &batches[len(batches)-1]
		last.Items.Last = c.Last
		last.Bytes += c.Bytes
	}
	return batches
}

type readNote struct {
	Chunks   []chunk `json:"chunks"`
	HasWords bool    `json:"has_words"`
}

// count adds the next item to the chunks.
func (n *readNote) count(number uint64, cost int) {
	if len(n.Chunks) == 0 || n.Chunks[len(n.Chunks)-1].Bytes >= chunkBytes {
		n.Chunks = append(n.Chunks, chunk{})
	}
	last := &n.Chunks[len(n.Chunks)-1]
	last.Last = number
	last.Bytes += int64(cost)
}

// An itemWriter stores the items of one file.
type itemWriter struct {
	out     *shuffle.RecordWriter
	phrases *shuffle.PairSorter
	note    readNote

	tokeniser                passage.Tokeniser
	text, name, value, words []byte
	wording                  []byte
	hashes                   []uint32
	phraseHashes             []uint64
}

func itemsTask(_ *plan.Env, t *task.Task, split plan.ItemSplit) (readNote, error) {
	w := &itemWriter{out: t.WriteRecords(itemsFile), phrases: t.SortPairs(phrasesFile, t.Reserve(40))}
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
	if w.tokeniser.Count(p.passage) < leastPassage || w.tokeniser.Count(p.question) == 0 {
		p.question = appendLines(nil, p.passage, p.question)
		p.passage = nil
	}
	if w.tokeniser.Count(p.question) == 0 {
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
	for _, part := range [][]byte{p.passage, p.question} {
		w.appendWords(part)
		w.phraseHashes = appendPhrases(w.phraseHashes[:0], w.hashes)
		w.phrases.AddAll(w.phraseHashes, w.wordingOf(part))
	}
	for _, choice := range p.choices {
		w.appendWords(choice[len(choiceLabel.Find(choice)):])
	}
	w.out.Add(number, w.value)
	stored := decodeItem(w.value)
	w.note.count(number, stored.cost())
}

// leastWording is how many bytes of words tell a text from others. A greeting, a sum and a grid of digits have fewer.
const leastWording = 64

// wordingOf returns a hash of the text that appendWords has just taken, without its digits. So a passage counts once towards
// a stock phrase, however many questions it has, and so does a problem that is set again with other numbers.
func (w *itemWriter) wordingOf(text []byte) uint64 {
	w.wording = w.wording[:0]
	for _, b := range text {
		if b > '9' {
			w.wording = append(w.wording, b)
		}
	}
	if len(w.wording) < leastWording {
		return xxh3.Hash(w.words)
	}
	return xxh3.Hash(w.wording)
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

// stockTask lists the phrases that are stock, and those that sifting has seen in the corpus. With an ngram, none is stock.
func stockTask(env *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in, seen := t.ReadPairs(phrasesFile, t.Reserve(45)), t.ReadPairs(seenFile, t.Reserve(20))
	stock, present := t.SortPairs(stockFile, t.Reserve(15)), t.SortPairs(presentFile, t.Reserve(20))
	for more := in.Next(); more; {
		phrase, items := in.Key, 0
		for ; more && in.Key == phrase; more = in.Next() {
			items++
		}
		listed := phrase
		if items >= stockItems && env.Leaks.Ngram == 0 {
			stock.Add(phrase, 0)
			listed = asStock(phrase)
		}
		if seen.Seek(phrase) {
			present.Add(listed, 0)
		}
	}
	return task.None{}, nil
}

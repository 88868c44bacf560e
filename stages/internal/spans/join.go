package spans

import (
	"encoding/binary"
	"math"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	joinStage   = task.NewStage("join", joinTask)
	sourceStage = task.NewStage("source", sourceTask)
)

// A locator finds the documents at ascending positions.
type locator struct {
	owners     *shuffle.PairCursor
	owner      owner
	start, end uint64 // of its positions
}

func newLocator(t *task.Task, memory int) *locator {
	return &locator{owners: t.ReadPairs(ownersFile, memory), end: t.Keys.First}
}

// moveTo goes to the document that has a position.
func (l *locator) moveTo(position uint64) {
	for position >= l.end && l.owners.Next() {
		l.owner = owner(l.owners.Value)
		l.start = l.end
		l.end = l.owners.Key + 1
	}
}

// A span is some units of one document.
type span struct {
	number     uint64 // of its row
	first, end uint64 // counted within the document
	// exact has two uvarints, the first unit and the end, for each stretch in which every window is an exact repeat.
	// Stretches may overlap. A sentence that lies in neither of two may stand nowhere else, though all of its words do.
	exact []byte
}

// append appends bytes that sort as a document's spans do.
func (s span) append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, s.first)
	dst = binary.AppendUvarint(dst, s.end)
	dst = binary.AppendUvarint(dst, s.number)
	return record.AppendField(dst, s.exact)
}

func decodeSpan(f *record.Fields) span {
	return span{first: f.Uint64(), end: f.Uvarint(), number: f.Uvarint(), exact: f.Field()}
}

// A mark sums up what is known of one window.
type mark struct {
	isRepeat, isExact        bool // as the sorted windows show
	startsCopies, endsCopies bool
	stood                    uint64 // the position at which it first stood
}

// readMark reads the values at the cursor's position.
func readMark(marks *shuffle.PairCursor, rounds uint64) (m mark) {
	var found, exact, stood uint64
	m.stood = math.MaxUint64
	for value := range marks.Values() {
		switch {
		case value&markStartsCopies != 0:
			m.startsCopies = true
			m.stood = value >> markBits
		case value&markEndsCopies != 0:
			m.endsCopies = true
		default:
			found++
			exact += value & markExact / markExact
			stood = value >> markBits // the later one, as a false match can only be earlier than the true
		}
	}
	if found >= rounds {
		m.isRepeat = true
		m.isExact = exact == found
		m.stood = min(m.stood, stood)
	}
	return m
}

// joinTask merges the windows that touch, and files each span under the position at which its first window first stood.
func joinTask(env *plan.Env, t *task.Task, c code) (task.None, error) {
	marks := t.ReadPairs(marksFile, t.Reserve(50))
	document := newLocator(t, t.Reserve(10))
	out := t.SortRecords(spansFile, t.Reserve(40))
	window := width(env.Spans)
	var open span
	var source uint64
	var buffer []byte
	var stretch span
	endStretch := func() {
		if stretch.end > 0 {
			open.exact = binary.AppendUvarint(binary.AppendUvarint(open.exact, stretch.first), stretch.end)
		}
		stretch.end = 0
	}
	flush := func() {
		endStretch()
		if open.end > 0 {
			buffer = open.append(buffer[:0])
			out.Add(source, buffer)
		}
	}
	inCopies := false
	for position := range marks.Keys() {
		m := readMark(marks, c.Rounds)
		followsCopies := inCopies
		inCopies = (inCopies || m.startsCopies) && !m.endsCopies
		isCopy := followsCopies || m.startsCopies
		document.moveTo(position)
		if !m.isRepeat && !isCopy || document.owner.isProtected() {
			continue
		}
		unit := position - document.start
		if !followsCopies && (open.end == 0 || open.number != document.owner.number() || unit > open.end) {
			flush()
			open = span{number: document.owner.number(), first: unit, exact: open.exact[:0]}
			source = m.stood
		}
		if m.isExact || isCopy {
			if !followsCopies && (stretch.end == 0 || stretch.end+1 != unit+window) {
				endStretch()
				stretch.first = unit
			}
			stretch.end = unit + window
		}
		open.end = unit + window
	}
	flush()
	return task.None{}, nil
}

// A question is what locate is asked about a document.
type question byte

const (
	askBytes  question = iota // where is this span of yours?
	askSource                 // where is this unit of yours, at which another's span first stood?
)

// sourceTask writes two requests for each span: to its own document, and to that of its source.
func sourceTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	spans := t.ReadRecords(spansFile, t.Reserve(40))
	source := newLocator(t, t.Reserve(10))
	out := t.SortRecords(requestsFile, t.Reserve(50))
	var request []byte
	for spans.Next() {
		f := record.Fields(spans.Value)
		out.Add(decodeSpan(&f).number, spans.Value, []byte{byte(askBytes)})
		source.moveTo(spans.Key)
		request = binary.AppendUvarint(append(request[:0], byte(askSource)), spans.Key-source.start)
		out.Add(source.owner.number(), spans.Value, request)
	}
	return task.None{}, nil
}

package spans

// An answer is filed under the row that has the span. It starts with the span and the question, so that the two
// for each span come together, and goes on with start, end, words and its exact stretches, or with
// the source's start and id.

import (
	"encoding/binary"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	locateStage = task.NewStage("locate", locateTask)
	writeStage  = task.NewStage("write-spans", writeTask)
)

// appendStretches appends the bytes of each exact stretch of a span, as corpus.AppendSpans does.
func appendStretches(dst []byte, s span, units *passage.Locator) []byte {
	for f := record.Fields(s.exact); len(f) > 0; {
		bytes := units.Bytes(int(f.Uvarint()), int(f.Uvarint()))
		dst = corpus.AppendSpans(dst, []corpus.Span{corpus.Span(bytes)})
	}
	return dst
}

func locateTask(env *plan.Env, t *task.Task, source mapper.Source) (task.None, error) {
	requests := t.ReadRecords(requestsFile, t.Reserve(10))
	out := t.SortRecords(answersFile, t.Reserve(15))
	c := newCutter(env.Spans)
	units := c.newLocator()
	var answer []byte
	return task.None{}, source.Open(env, t).Each(func(r *mapper.Row) error {
		if !requests.Seek(r.Number) {
			return nil
		}
		text := c.Text(r)
		units.Reset(text)
		id, _ := source.Place(env, r)
		for request := range requests.Values() {
			f := record.Fields(request)
			s := decodeSpan(&f)
			asked := question(f.Byte())
			answer = append(s.append(answer[:0]), byte(asked))
			if asked == askBytes {
				bytes := units.Bytes(int(s.first), int(s.end))
				count := int(s.end - s.first)
				if c.Unit != plan.UnitWindow {
					count = c.Count(text[bytes.Start:bytes.End])
				}
				answer = binary.AppendUvarint(answer, uint64(bytes.Start))
				answer = binary.AppendUvarint(answer, uint64(bytes.End))
				answer = binary.AppendUvarint(answer, uint64(count))
				answer = appendStretches(answer, s, units)
			} else {
				unit := int(f.Uvarint())
				bytes := units.Bytes(unit, unit+1)
				answer = id.Append(binary.AppendUvarint(answer, uint64(bytes.Start)))
			}
			out.Add(s.number, answer)
		}
		return nil
	})
}

func writeTask(env *plan.Env, t *task.Task, origin plan.Origin) (passage.Note, error) {
	answers := t.ReadRecords(answersFile, t.Reserve(30))
	columns := []corpus.Column{
		{Name: "start", Type: corpus.Int64}, {Name: "end", Type: corpus.Int64}, {Name: "words", Type: corpus.Int64},
		{Name: "source_id", Type: env.Columns.ID.Type}, {Name: "source_start", Type: corpus.Int64},
	}
	var allWords int64
	note, err := passage.WriteTables(env, t, plan.Spans, origin, columns, func(row *mapper.TableRow, d *passage.Document, add func(...corpus.Value) error) error {
		if !answers.Seek(row.Number) {
			return nil
		}
		var start, end, count int64
		for answer := range answers.Values() {
			f := record.Fields(answer)
			decodeSpan(&f)
			if question(f.Byte()) == askBytes {
				start, end, count = int64(f.Uvarint()), int64(f.Uvarint()), int64(f.Uvarint())
				d.Cuts = append(d.Cuts, corpus.Span{Start: int(start), End: int(end)})
				d.Exact = corpus.DecodeSpans(d.Exact, f)
				continue
			}
			sourceStart := int64(f.Uvarint())
			allWords += count
			if err := add(corpus.Int(start), corpus.Int(end), corpus.Int(count), f.Value(), corpus.Int(sourceStart)); err != nil {
				return err
			}
		}
		return nil
	})
	note.Words = allWords
	return note, err
}

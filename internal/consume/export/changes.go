package export

// A verdict names a keeper by the job's id, but an engine may know it by _id, _index and _routing.
// Then each dropped row is joined to its keeper's row, by one more sort.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"iter"

	"github.com/batchdedup/batchdedup/internal/consume/search"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
)

// Changes gives what an export would write, for sending to an engine, and then fills in the summary.
func Changes(ctx context.Context, o Options, summary *Summary) iter.Seq2[*search.Change, error] {
	return func(yield func(*search.Change, error) bool) {
		asUpdate := o
		if o.Action == Restore { // no format can write these, but the engine can be asked for them
			asUpdate.Action = Delete
		}
		f, err := asUpdate.format()
		if err != nil {
			yield(nil, err)
			return
		}
		e := &exporter{Options: o, format: f, summary: summary, applying: true}
		err = e.read(ctx, func(in *shuffle.RecordCursor) error {
			next := e.documents(in)
			for d := next(); d != nil; d = next() {
				if !yield(e.changeOf(d), nil) {
					return nil
				}
			}
			return in.Err()
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

func (e *exporter) changeOf(d *document) *search.Change {
	change := &search.Change{Document: e.inEngine(d), Value: e.value(d)}
	if f := record.Fields(d.keeper); len(f) > 0 {
		change.Keeper = new(e.inEngine(decodeDocument(&f)))
	}
	return change
}

func (e *exporter) inEngine(d *document) search.Document {
	address := search.Address{Index: cmp.Or(e.Collection, string(d.index)), ID: string(d.id), Routing: string(d.routing)}
	return search.Document{Address: address, Version: d.version}
}

// addWithKeepers adds the documents to a sorter, each dropped one followed by its keeper.
func (e *exporter) addWithKeepers(from *source, shuffler *shuffle.Shuffler, sorter *shuffle.RecordSorter) error {
	byKeeper := shuffle.NewRecordSorter(shuffler.Spill(), sortMemory)
	var keeper document
	var key, buffer []byte
	err := e.eachDocument(from, func(r *row, encoded []byte) {
		if r.status != record.Duplicate {
			sorter.Add(0, encoded)
			return
		}
		keeper.id = r.duplicateOf.AppendText(keeper.id[:0])
		if !from.hasEngineColumns {
			buffer = keeper.append(buffer[:0])
			sorter.Add(0, encoded, buffer)
			return
		}
		key = appendJoinKey(key[:0], keeper.id, r.cluster)
		byKeeper.Add(0, key, []byte{byte(rankDropped)}, encoded)
	})
	if err == nil && from.hasEngineColumns {
		err = from.keepers(func(r *row) error {
			if r.status == record.Kept {
				buffer = r.id.AppendText(buffer[:0])
				key = appendJoinKey(key[:0], buffer, r.cluster)
				keeper.set(r, e.format)
				buffer = keeper.append(buffer[:0])
				byKeeper.Add(0, key, []byte{byte(rankKept)}, buffer)
			}
			return nil
		})
	}
	runs, sortErr := byKeeper.Finish()
	if err := cmp.Or(err, sortErr); err != nil {
		return err
	}
	return joinKeepers(shuffler.Records(runs, shuffle.All(), sortMemory/4), sorter)
}

// appendJoinKey names a keeper. Its cluster tells it from other rows with the same id.
func appendJoinKey(dst, id []byte, cluster int64) []byte {
	return binary.BigEndian.AppendUint64(record.AppendField(dst, id), uint64(cluster))
}

// joinKeepers reads each keeper and then the rows dropped for it. A row without one gets a keeper that no engine has.
func joinKeepers(in *shuffle.RecordCursor, sorter *shuffle.RecordSorter) error {
	var key, keeper []byte
	for in.Next() {
		f := record.Fields(in.Value)
		f.Field()
		f.Uint64()
		if own := in.Value[:len(in.Value)-len(f)]; !bytes.Equal(own, key) {
			key = append(key[:0], own...)
			keeper = new(document).append(keeper[:0])
		}
		if rank(f.Byte()) == rankKept {
			keeper = append(keeper[:0], f...)
		} else {
			sorter.Add(0, f, keeper)
		}
	}
	return in.Err()
}

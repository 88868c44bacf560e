package worklist

// A verdict names a keeper by the job's id, but an engine may know it by _id, _index and _routing.
// Then each dropped row is joined to its keeper's row, by one more sort.

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/shuffle"
)

// mustJoinKeepers reports whether a keeper's id does not say enough of it.
func (l *List) mustJoinKeepers() bool {
	return l.keepersWait || slices.ContainsFunc(l.Settings.Carry, input.IsEngineColumn)
}

// addWithKeepers adds the documents to a sorter, each dropped one followed by its keeper.
func (l *List) addWithKeepers(shuffler *shuffle.Shuffler, sorter *shuffle.RecordSorter) error {
	byKeeper := shuffle.NewRecordSorter(shuffler.Spill(), sortMemory())
	var keeper document
	var key, buffer []byte
	err := l.eachDocument(Delete, func(r *row, encoded []byte) {
		if r.status != record.Duplicate {
			sorter.Add(0, encoded)
			return
		}
		keeper.id = r.duplicateOf.AppendText(keeper.id[:0])
		if !l.mustJoinKeepers() {
			buffer = keeper.append(buffer[:0])
			sorter.Add(0, encoded, buffer)
			return
		}
		key = appendJoinKey(key[:0], keeper.id, r.cluster)
		byKeeper.Add(0, key, []byte{byte(rankDropped)}, encoded)
	})
	if err == nil && l.mustJoinKeepers() {
		err = l.keepers(func(r *row) error {
			if r.status == record.Kept {
				buffer = r.id.AppendText(buffer[:0])
				key = appendJoinKey(key[:0], buffer, r.cluster)
				keeper.set(r, &l.Options)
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
	return joinKeepers(shuffler.Records(runs, shuffle.All(), sortMemory()/4), sorter)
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

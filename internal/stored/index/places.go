package index

// An index that follows a table knows each row by its place there, since a table's ids may repeat or be missing.
// A place then stands in the table of ids where an id's text would, and follows the row's own id in its body and in
// the verdicts that name it as keeper:
//
//	place = XXH3-64 of the path of the row's origin, big-endian; its position there:uvarint
//
// Package table says what an origin is. So that a row can still be found by its own id, the table of samples
// also has a pair (XXH3-64 of the id's text, position) for it.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/shuffle"
)

// A Place is where a row stood when it entered its table.
type Place struct {
	Origin   uint64 // see OriginOf
	Position uint64
}

// OriginOf gives the number by which places name a file's origin.
func OriginOf(file *corpus.File) uint64 { return xxh3.HashString(file.FirstPath()) }

// Append appends the place's bytes.
func (p Place) Append(dst []byte) []byte {
	return binary.AppendUvarint(binary.BigEndian.AppendUint64(dst, p.Origin), p.Position)
}

func decodePlace(f record.Fields) Place { return Place{f.Uint64(), f.Uvarint()} }

// PlaceAfter gives the place that follows an id in a body or a verdict of an index that knows places.
func PlaceAfter(id []byte) Place {
	_, place := corpus.DecodeValue(id)
	return decodePlace(place)
}

// KnowsPlaces reports whether the documents are a table's rows, known by their places.
func (m *Manifest) KnowsPlaces() bool { return m.Follows != nil && m.Follows.ByPlace }

// AddName lets a document be found by its own id, if it is known by its place. It takes the ID of its body.
func (s *Sampler) AddName(position uint64, id []byte) {
	if own, place := corpus.DecodeValue(id); len(place) > 0 && !own.IsNull() {
		s.out.Add(xxh3.Hash(own.AppendText(nil)), position)
	}
}

// key gives what stands for the document in the table of ids.
func (d *Document) key() []byte {
	id, place := corpus.DecodeValue(d.ID)
	if len(place) > 0 {
		return place
	}
	return id.AppendText(nil)
}

// RowsNamed calls each for the rows that have or had an id, until it returns false. Each is valid during the call.
func (r *Reader) RowsNamed(id []byte, each func(*Document) bool) (err error) {
	names := r.finder(string(Samples))
	names.Values(xxh3.Hash(id), func(position uint64) bool {
		var d *Document
		d, err = r.Document(int64(position))
		return err == nil && (d == nil || !bytes.Equal(d.IDValue().AppendText(nil), id) || each(d))
	})
	return cmp.Or(err, names.Err())
}

// keyOf gives what stands for an id in the table of ids. Of several rows with the id, a kept one counts, or else a live one.
func (r *Reader) keyOf(id string) (key []byte, err error) {
	key = []byte(id)
	if !r.KnowsPlaces() {
		return key, nil
	}
	isLive := false
	err = r.RowsNamed([]byte(id), func(d *Document) bool {
		if d.Status != record.Removed || !isLive {
			key = bytes.Clone(d.key())
			isLive = d.Status != record.Removed
		}
		return !d.Status.IsKept()
	})
	return key, err
}

// DroppedRows gives the positions of the dropped rows by their origins. It also has an empty set for any other
// origin that holds a keeper of theirs. It reads no text, and takes two bytes or so for each dropped row.
func (r *Reader) DroppedRows() (map[uint64]*roaring64.Bitmap, error) {
	rows := map[uint64]*roaring64.Bitmap{}
	of := func(origin uint64) *roaring64.Bitmap {
		if rows[origin] == nil {
			rows[origin] = roaring64.New()
		}
		return rows[origin]
	}
	dropped := roaring64.New()
	states := r.scans.Records(r.Records(States), shuffle.All(), scanMemory())
	for position := range states.Keys() {
		v := record.DecodeVerdict(states.Value[record.RunNumberSize:])
		if v.Status == record.Duplicate {
			of(PlaceAfter(v.Of).Origin)
		}
		if !v.Status.IsKept() && v.Status != record.Removed {
			dropped.Add(position)
		}
	}
	if err := states.Err(); err != nil || dropped.IsEmpty() {
		return nil, err
	}
	return rows, r.Entries(func(id []byte, e *Entry) error {
		if e.Live && dropped.Contains(uint64(e.Position)) {
			place := decodePlace(id)
			of(place.Origin).Add(place.Position)
		}
		return nil
	})
}

// DigestFiles sums up which rows a version of a table has, and where.
func DigestFiles(files []corpus.File) string {
	var sum uint64
	for _, file := range files {
		sum += xxh3.HashString(file.Path + "\n" + file.Fingerprint + "\n" + file.Origin)
	}
	return fmt.Sprintf("%016x", sum)
}

// List gives the files of the version, provided that the table still has it as it was seen.
func (s *SeenTable) List(ctx context.Context) ([]corpus.File, error) {
	files, err := input.ListVersion(ctx, s.Table)
	if err == nil && (len(files) == 0 || DigestFiles(files) != s.Files) {
		err = corpus.BadInputf("version %d of %s is no longer the one that the index saw", s.Table.Version, s.Table.Name)
	}
	return files, err
}

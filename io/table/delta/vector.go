package delta

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table"
)

// A vector says where the positions of a file's deleted rows are stored.
type vector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDv string `json:"pathOrInlineDv"`
	Offset         *int64 `json:"offset,omitempty"`
	SizeInBytes    int64  `json:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality"`
}

const (
	storedInline   = "i"
	storedByUUID   = "u"
	storedAtPath   = "p"
	portableMagic  = 1681511377
	nativeMagic    = 1681511376 // of the first releases: a count, then 32-bit bitmaps with their sizes, big-endian
	vectorFileForm = 1
	uuidDigits     = 20
)

// id tells a file's vectors apart. That of no vector is empty.
func (v *vector) id() string {
	switch {
	case v == nil:
		return ""
	case v.Offset == nil:
		return v.StorageType + v.PathOrInlineDv
	}
	return fmt.Sprintf("%s%s@%d", v.StorageType, v.PathOrInlineDv, *v.Offset)
}

var errDamagedVector = errors.New("a deletion vector is damaged")

func (v *vector) load(ctx context.Context, root string, limit corpus.Limits) (*roaring64.Bitmap, error) {
	if v == nil {
		return roaring64.New(), nil
	}
	if err := limit.CheckMemory("the deletion vector", 2*v.SizeInBytes); err != nil {
		return nil, &corpus.InputError{Err: err}
	}
	if v.StorageType == storedInline {
		data, ok := decodeZ85(v.PathOrInlineDv)
		if !ok {
			return nil, &corpus.InputError{Err: errDamagedVector}
		}
		positions, err := v.decode(data)
		if err != nil {
			return nil, &corpus.InputError{Err: err}
		}
		return positions, nil
	}
	location, err := v.location(root)
	if err != nil {
		return nil, err
	}
	var positions *roaring64.Bitmap
	err = table.With(ctx, location, func(src corpus.Source) (err error) {
		positions, err = v.read(src)
		return err
	})
	return positions, err
}

func (v *vector) location(root string) (string, error) {
	switch v.StorageType {
	case storedAtPath:
		return resolve(root, v.PathOrInlineDv)
	case storedByUUID:
		folder := max(0, len(v.PathOrInlineDv)-uuidDigits)
		id, _ := decodeZ85(v.PathOrInlineDv[folder:])
		if len(id) != len(uuid.UUID{}) {
			return "", &corpus.InputError{Err: errDamagedVector}
		}
		return store.Join(root, v.PathOrInlineDv[:folder], vectorFileName(uuid.UUID(id))), nil
	}
	return "", corpus.BadInputf("a deletion vector has the unknown storage type %q", v.StorageType)
}

func vectorFileName(id uuid.UUID) string { return "deletion_vector_" + id.String() + ".bin" }

// read takes the vector from a file, where it stands between its size and its checksum.
func (v *vector) read(src corpus.Source) (*roaring64.Bitmap, error) {
	offset := int64(1)
	if v.Offset != nil {
		offset = *v.Offset
	}
	framed := make([]byte, max(0, v.SizeInBytes)+8)
	if _, err := io.ReadFull(io.NewSectionReader(src, offset, int64(len(framed))), framed); err != nil {
		return nil, fmt.Errorf("%w: %w", errDamagedVector, err)
	}
	data := framed[4 : len(framed)-4]
	checksum := binary.BigEndian.Uint32(framed[len(framed)-4:])
	if int(binary.BigEndian.Uint32(framed)) != len(data) || checksum != crc32.ChecksumIEEE(data) {
		return nil, errDamagedVector
	}
	return v.decode(data)
}

func (v *vector) decode(data []byte) (positions *roaring64.Bitmap, err error) {
	const header = 8
	positions = roaring64.New()
	switch {
	case len(data) >= header+4 && binary.LittleEndian.Uint32(data) == portableMagic &&
		binary.LittleEndian.Uint64(data[4:]) <= uint64(len(data)):
		_, err = positions.ReadFrom(bytes.NewReader(data[4:]))
	case len(data) >= header && binary.BigEndian.Uint32(data) == nativeMagic:
		err = decodeNative(data[header:], binary.BigEndian.Uint32(data[4:]), positions)
	default:
		return nil, errDamagedVector
	}
	if err != nil || int64(positions.GetCardinality()) != v.Cardinality {
		return nil, errDamagedVector
	}
	if v.Cardinality == 0 {
		return roaring64.New(), nil // which may be stored with an empty bucket, and that would not pass below
	}
	if positions.Validate() != nil { // the library reads containers as they stand, and may panic on them later
		return nil, errDamagedVector
	}
	return positions, nil
}

func decodeNative(data []byte, count uint32, positions *roaring64.Bitmap) error {
	rest := bytes.NewBuffer(data)
	for high := range uint64(count) {
		rest.Next(4) // the size, which the bitmap tells too
		low := roaring.New()
		if _, err := low.ReadFrom(rest); err != nil {
			return err
		}
		if err := low.Validate(); err != nil {
			return err
		}
		for position := low.Iterator(); position.HasNext(); {
			positions.Add(high<<32 | uint64(position.Next()))
		}
	}
	return nil
}

// A vectorFile holds new vectors until it is written.
type vectorFile struct {
	folder string // below the table's root
	id     uuid.UUID
	data   []byte
}

func newVectorFile(folder string) vectorFile {
	return vectorFile{folder, uuid.New(), []byte{vectorFileForm}}
}

func (f *vectorFile) add(positions *roaring64.Bitmap) (*vector, error) {
	positions.RunOptimize()
	bitmap, err := positions.ToBytes()
	data := append(binary.LittleEndian.AppendUint32(nil, portableMagic), bitmap...)
	v := &vector{
		StorageType: storedByUUID, PathOrInlineDv: f.folder + encodeZ85(f.id[:]), Offset: new(int64(len(f.data))),
		SizeInBytes: int64(len(data)), Cardinality: int64(positions.GetCardinality()),
	}
	f.data = append(binary.BigEndian.AppendUint32(f.data, uint32(len(data))), data...)
	f.data = binary.BigEndian.AppendUint32(f.data, crc32.ChecksumIEEE(data))
	return v, err
}

// z85 has the digits of ZeroMQ's Base85, in which five stand for four bytes.
const z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

func decodeZ85(text string) (data []byte, ok bool) {
	var word uint32
	for i := range len(text) {
		digit := strings.IndexByte(z85, text[i])
		if digit < 0 {
			return nil, false
		}
		word = word*85 + uint32(digit)
		if i%5 == 4 {
			data = binary.BigEndian.AppendUint32(data, word)
			word = 0
		}
	}
	return data, len(text)%5 == 0
}

func encodeZ85(data []byte) string {
	var text []byte
	for ; len(data) >= 4; data = data[4:] {
		word := binary.BigEndian.Uint32(data)
		for unit := uint32(85 * 85 * 85 * 85); unit > 0; unit /= 85 {
			text = append(text, z85[word/unit%85])
		}
	}
	return string(text)
}

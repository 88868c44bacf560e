package moves

// The records that stages pass to each other are their fields in order: numbers as varints, measures as
// float32, and texts after their length. They live only as long as the job, so they have no version.
// Each type lists its fields once, in a method that both writes and reads them.

import (
	"encoding/binary"
	"errors"
	"math"
)

var errDamagedRecord = errors.New("a work file has a damaged record")

// A codec appends fields to its data or, when decoding, takes them from its start.
type codec struct {
	data     []byte
	decoding bool
	damaged  bool
}

type codable interface{ fields(*codec) }

// encode returns a record's bytes, which are valid until the codec is next used.
func (c *codec) encode(record codable) []byte {
	c.data = c.data[:0]
	record.fields(c)
	return c.data
}

// decode fills in a record, whose byte slices then point into value. It reports a damaged record to fail.
func decode(fail func(error), value []byte, record codable) {
	c := codec{data: value, decoding: true}
	record.fields(&c)
	if c.damaged || len(c.data) > 0 {
		fail(errDamagedRecord)
	}
}

func codeNumber[T ~int | ~int64 | ~uint64 | ~uint8](c *codec, field *T) {
	if !c.decoding {
		c.data = binary.AppendUvarint(c.data, uint64(*field))
		return
	}
	number, size := binary.Uvarint(c.data)
	c.damaged = c.damaged || size <= 0
	c.data = c.data[max(size, 0):]
	*field = T(number)
}

func (c *codec) flag(field *bool) {
	var number uint8
	if *field {
		number = 1
	}
	codeNumber(c, &number)
	*field = number != 0
}

func (c *codec) measure(field *float32) {
	if !c.decoding {
		c.data = binary.LittleEndian.AppendUint32(c.data, math.Float32bits(*field))
	} else if bits := c.take(4); bits != nil {
		*field = math.Float32frombits(binary.LittleEndian.Uint32(bits))
	}
}

func (c *codec) bytes(field *[]byte) {
	size := len(*field)
	codeNumber(c, &size)
	if c.decoding {
		*field = c.take(size)
	} else {
		c.data = append(c.data, *field...)
	}
}

func (c *codec) text(field *string) {
	size := len(*field)
	codeNumber(c, &size)
	if c.decoding {
		*field = string(c.take(size))
	} else {
		c.data = append(c.data, *field...)
	}
}

func (c *codec) take(size int) []byte {
	if size < 0 || size > len(c.data) {
		c.damaged = true
		return nil
	}
	taken := c.data[:size:size]
	c.data = c.data[size:]
	return taken
}

func codeList[T any](c *codec, list *[]T, codeItem func(*T)) {
	length := len(*list)
	codeNumber(c, &length)
	if c.decoding && (length < 0 || length > len(c.data)) {
		c.damaged = true
		return
	}
	if c.decoding {
		*list = make([]T, length)
	}
	for i := range *list {
		codeItem(&(*list)[i])
	}
}

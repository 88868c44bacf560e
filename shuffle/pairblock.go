package shuffle

// A payload of pairs, whose format block.go gives. Every pair of a job is packed and unpacked at least once, and
// checking the bounds of each number would slow that down. So each loop checks its whole stretch first.

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/batchdedup/batchdedup/internal/base/pool"
)

const (
	pairHeaderSize = 20
	// pairPadding ends a payload. Each number is stored as eight bytes, and then partly overwritten by the next.
	pairPadding = 8
)

// A layout says how the pairs of one block are stored.
type layout struct {
	keyWidth, valueWidth int    // bytes of each step from key to key, and of each value above the least
	least                uint64 // value
}

// layoutOf returns the narrowest layout for some sorted pairs.
func layoutOf(pairs []Pair) layout {
	key, least, most := pairs[0].Key, pairs[0].Value, pairs[0].Value
	var steps uint64
	for _, p := range pairs {
		steps |= p.Key - key
		key = p.Key
		least = min(least, p.Value)
		most = max(most, p.Value)
	}
	return layout{(bits.Len64(steps) + 7) / 8, (bits.Len64(most-least) + 7) / 8, least}
}

// size returns the bytes of n pairs.
func (l *layout) size(n int) int { return n * (l.keyWidth + l.valueWidth) }

// start returns the address of some bytes, and panics unless they have room for n pairs and the padding.
func (l *layout) start(b []byte, n int) unsafe.Pointer {
	_ = b[l.size(n)+pairPadding-1]
	return unsafe.Pointer(unsafe.SliceData(b))
}

func numberAt(at unsafe.Pointer) []byte { return (*[8]byte)(at)[:] }

// packPairs opens a block with some sorted pairs.
func (f *File) packPairs(pairs []Pair) {
	l := layoutOf(pairs)
	end := pairHeaderSize + l.size(len(pairs))
	dst := f.extend(end + pairPadding)
	binary.LittleEndian.PutUint16(dst, uint16(len(pairs)))
	dst[2] = byte(l.keyWidth)
	dst[3] = byte(l.valueWidth)
	binary.LittleEndian.PutUint64(dst[4:], pairs[0].Key)
	binary.LittleEndian.PutUint64(dst[12:], l.least)
	l.pack(dst[pairHeaderSize:], pairs)
	clear(dst[end:])
}

// pack is kept apart so that its loop has the registers to itself.
//
//go:noinline
func (l layout) pack(dst []byte, pairs []Pair) {
	at, key := l.start(dst, len(pairs)), pairs[0].Key
	for _, p := range pairs {
		binary.LittleEndian.PutUint64(numberAt(at), p.Key-key)
		at = unsafe.Add(at, l.keyWidth)
		binary.LittleEndian.PutUint64(numberAt(at), p.Value-l.least)
		at = unsafe.Add(at, l.valueWidth)
		key = p.Key
	}
}

// unpack fills dst with the pairs that follow a key. Like pack, it is kept apart.
//
//go:noinline
func (l layout) unpack(dst []Pair, src []byte, key uint64) {
	keyMask, valueMask := uint64(1)<<(8*l.keyWidth)-1, uint64(1)<<(8*l.valueWidth)-1
	at := l.start(src, len(dst))
	for i := range dst {
		key += binary.LittleEndian.Uint64(numberAt(at)) & keyMask
		at = unsafe.Add(at, l.keyWidth)
		dst[i] = Pair{key, l.least + binary.LittleEndian.Uint64(numberAt(at))&valueMask}
		at = unsafe.Add(at, l.valueWidth)
	}
}

// An unpacker reads a payload of pairs, some at a time.
type unpacker struct {
	layout
	rest []byte
	left int
	key  uint64 // the last that was read
}

func newUnpacker(payload []byte) unpacker {
	return unpacker{
		layout: layout{keyWidth: int(payload[2]), valueWidth: int(payload[3]), least: binary.LittleEndian.Uint64(payload[12:])},
		rest:   payload[pairHeaderSize:],
		left:   int(binary.LittleEndian.Uint16(payload)),
		key:    binary.LittleEndian.Uint64(payload[4:]),
	}
}

// read fills as much of dst as it has pairs left for, and returns how many those are.
func (u *unpacker) read(dst []Pair) int {
	n := min(len(dst), u.left)
	if n > 0 {
		u.unpack(dst[:n], u.rest, u.key)
		u.key = dst[n-1].Key
		u.rest = u.rest[u.size(n):]
		u.left -= n
	}
	return n
}

// skipTo passes the pairs whose keys are less than one, and returns the key of the next, if there is any.
// It only adds up steps, which costs a fraction of unpacking.
func (u *unpacker) skipTo(key uint64) (next uint64, isInBlock bool) {
	mask, size := uint64(1)<<(8*u.keyWidth)-1, u.size(1)
	first := u.start(u.rest, u.left)
	step := func(i int) uint64 { return binary.LittleEndian.Uint64(numberAt(unsafe.Add(first, i*size))) & mask }
	passed, last, left := 0, u.key, u.left
	for ; passed+4 <= left; passed += 4 {
		fourth := last + (step(passed) + step(passed+1) + step(passed+2) + step(passed+3))
		if fourth >= key {
			break
		}
		last = fourth
	}
	for ; passed < left; passed++ {
		if next = last + step(passed); next >= key {
			break
		}
		last = next
	}
	u.key, u.rest, u.left = last, u.rest[passed*size:], left-passed
	return next, passed < left
}

// unpackPairs overwrites dst with all pairs of a payload.
func unpackPairs(dst []Pair, payload []byte) []Pair {
	u := newUnpacker(payload)
	dst = pool.Grow(dst[:0], u.left)[:u.left]
	u.read(dst)
	return dst
}

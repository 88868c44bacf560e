package shuffle

import "encoding/binary"

// A Finder looks keys up in runs, and reads only the blocks that may hold them. Keys are best asked
// for in order: then each block is read once at most, and a run is let go when they have passed it.
// It holds a request and an index for each run that overlaps the latest key.
type Finder struct {
	shuffler *Shuffler
	runs     []Run
	places   []*place
	latest   uint64
	err      error
}

// A place is how far a Finder has come in one run.
type place struct {
	blocks  *blockReader
	pairs   unpacker // the rest of the current block, in a run of pairs
	records []byte   // the same, in a run of records
}

// Finder returns a Finder over the runs, which it searches in the order given.
func (s *Shuffler) Finder(runs []Run) *Finder {
	return &Finder{shuffler: s, runs: runs, places: make([]*place, len(runs))}
}

// Err returns the first failure. After one, nothing more is found.
func (f *Finder) Err() error { return f.err }

// place returns the place in the ith run, or nil if that cannot hold the key.
func (f *Finder) place(i int, key uint64) *place {
	run := &f.runs[i]
	if key < run.First || key > run.Last || f.err != nil {
		f.places[i] = nil
	} else if f.places[i] == nil {
		f.places[i] = &place{blocks: &blockReader{shuffler: f.shuffler, run: *run, request: f.shuffler.request, offset: run.Start, end: run.Index}}
	}
	return f.places[i]
}

// rewind starts all runs again if key may have been passed.
func (f *Finder) rewind(key uint64) {
	if key <= f.latest {
		for _, p := range f.places {
			if p != nil {
				p.pairs, p.records, p.blocks.ahead, p.blocks.offset = unpacker{}, nil, nil, p.blocks.run.Start
			}
		}
	}
	f.latest = key
}

// load returns the payload of the next block that may hold key, or nil.
func (f *Finder) load(p *place, key uint64) (payload []byte) {
	f.err = p.blocks.seek(key)
	if f.err == nil {
		payload, f.err = p.blocks.next()
	}
	return payload
}

// Values calls each with the value of every pair that has the key, until it returns false.
func (f *Finder) Values(key uint64, each func(value uint64) bool) {
	f.rewind(key)
	for i := range f.runs {
		for p := f.place(i, key); p != nil; {
			if p.pairs.left == 0 {
				payload := f.load(p, key)
				if payload == nil {
					break
				}
				p.pairs = newUnpacker(payload)
			}
			next, isInBlock := p.pairs.skipTo(key)
			if !isInBlock {
				continue
			}
			if next > key {
				break
			}
			var found [1]Pair
			if p.pairs.read(found[:]); !each(found[0].Value) {
				return
			}
		}
	}
}

// First returns the value of the first record that has the key and, unless match is nil, that match
// accepts. The value is valid until the next call, and nil if there is none.
func (f *Finder) First(key uint64, match func(value []byte) bool) []byte {
	f.rewind(key)
	for i := range f.runs {
		for p := f.place(i, key); p != nil; {
			if len(p.records) == 0 {
				p.records = f.load(p, key)
				p.blocks.readLess()
				if p.records == nil {
					break
				}
			}
			at := binary.LittleEndian.Uint64(p.records)
			if at > key {
				break
			}
			var value []byte
			value, p.records = cutValue(p.records[8:])
			if at == key && (match == nil || match(value)) {
				return value
			}
		}
	}
	return nil
}

// readLess has each read from a disk take only a few blocks, as the next record that is wanted may be far away.
func (r *blockReader) readLess() {
	if !r.shuffler.isRemote() && len(r.marks) > 0 {
		r.request = min(r.request, max(4*int(r.run.Index-r.run.Start)/len(r.marks), 2*lookupBlockSize))
	}
}

package shuffle

import "io"

// A StreamWriter stores plain bytes as a run of checksummed blocks.
type StreamWriter struct{ file *File }

// NewStreamWriter starts a stream in file.
func NewStreamWriter(file *File) StreamWriter { return StreamWriter{file} }

// Write stores p as one block or more, so it is best called through a buffer.
func (w StreamWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := copy(w.file.extend(min(len(rest), recordBlockSize)), rest)
		w.file.add(true, n, 0, 0)
		rest = rest[n:]
	}
	return len(p), w.file.err
}

// Finish ends the stream, and returns its run if it has any bytes.
func (w StreamWriter) Finish() ([]Run, error) {
	runs := w.file.endRun(nil)
	return runs, w.file.err
}

// Stream returns the bytes of the streams, one after another.
func (s *Shuffler) Stream(runs []Run) io.Reader {
	readers := make([]io.Reader, len(runs))
	for i, run := range runs {
		readers[i] = &streamReader{blocks: blockReader{shuffler: s, run: run, request: s.request, offset: run.Start, end: run.Index}}
	}
	return io.MultiReader(readers...)
}

type streamReader struct {
	blocks blockReader
	rest   []byte
}

func (r *streamReader) Read(p []byte) (n int, err error) {
	if len(r.rest) == 0 {
		r.blocks.readAhead(r.blocks.request)
		if r.rest, err = r.blocks.next(); err != nil {
			return 0, err
		}
		if r.rest == nil {
			return 0, io.EOF
		}
	}
	n = copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// Check reads a run of any kind, and its index, and compares their checksums with the run's.
func (s *Shuffler) Check(run Run) error {
	r := blockReader{shuffler: s, run: run, request: s.request, offset: run.Start, end: run.End}
	r.readAhead(r.request)
	defer r.release()
	for r.offset < r.end {
		if _, err := r.next(); err != nil {
			return err
		}
	}
	if r.sum != run.Sum {
		return r.corrupt("these are not the blocks that were written")
	}
	return nil
}

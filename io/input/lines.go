package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

// LongestListLine bounds a line in a list of ids or paths.
const LongestListLine = 1 << 20

// ReadLines calls each for every line of a file, or of stdin if that is given and the location is "-".
// Lines count from 1, end with LF, CRLF or CR, and are valid during the call. A byte order mark is heeded.
func ReadLines(ctx context.Context, location string, stdin io.Reader, longest int, each func(line []byte, number int) error) error {
	from, err := openStream(ctx, location, stdin)
	if errors.Is(err, fs.ErrNotExist) {
		return corpus.BadInputf("there is no file %s", location)
	} else if err != nil {
		return err
	}
	defer from.Close()
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, longest)
	number := 1
	for lines.Scan() {
		for line := range bytes.SplitSeq(lines.Bytes(), []byte("\r")) {
			if err := each(line, number); err != nil {
				return err
			}
			number++
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return corpus.BadInputf("%s: line %d is longer than %d MiB", location, number, longest>>20)
	}
	return lines.Err()
}

func openStream(ctx context.Context, location string, stdin io.Reader) (io.ReadCloser, error) {
	if location == "-" && stdin != nil {
		return io.NopCloser(stdin), nil
	}
	if !store.IsURL(location) {
		return os.Open(location) // which may be a pipe
	}
	s, name, err := Locate(ctx, location)
	if err != nil {
		return nil, err
	}
	entry, err := s.Stat(ctx, name)
	whole := io.NewSectionReader(&session{ctx: ctx, store: s, name: name}, 0, entry.Size)
	return io.NopCloser(bufio.NewReaderSize(whole, 1<<20)), err
}

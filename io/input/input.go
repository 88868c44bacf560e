// Package input lists the job's input files, cuts them into splits, and reads each by its format.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/batchdedup/batchdedup/internal/base/ahead"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/locate"
	"github.com/batchdedup/batchdedup/io/store"
)

// Read calls each for every row of the split, in order. The row and its bytes are valid during
// the call. A row that is Bad or Skipped has all its values too, null where they are unknown.
func Read(ctx context.Context, split corpus.Split, columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
	kinds := make([]corpus.Kind, len(columns))
	for i, c := range columns {
		kinds[i] = c.Type.Kind()
	}
	if !split.Relayed {
		limit.Relay = nil
	} else if limit.Relay == nil {
		limit.Relay = new(corpus.Relay)
	}
	projected := newProjection(columns)
	row := corpus.Row{Values: make([]corpus.Value, len(columns))}
	for p, part := range split.Parts {
		err := withUnchanged(ctx, *part.File, func(s *session) error {
			fixed, err := partitionValues(*part.File, columns)
			if err != nil {
				return err
			}
			limit, stop := s.readAhead(limit, split.Bytes)
			defer stop()
			return s.format.read(s.source(), part.Start, part.End, projected.read, limit, func(read *corpus.Row) error {
				row.Part = p
				row.Position = read.Position
				row.Skipped = read.Skipped
				row.Gone = read.Gone
				row.Bad = nil
				if read.Bad != nil {
					row.Bad = s.explain(read.Bad)
				}
				for i := range row.Values {
					v := &row.Values[i]
					projected.value(i, read.Values, v)
					if v.Kind == corpus.KindNull {
						*v = fixed[i]
					} else if v.Kind != kinds[i] && !v.Convert(kinds[i]) {
						return fmt.Errorf("column %q has a value that does not fit its type in the other files, %s",
							columns[i].Name, columns[i].Type)
					}
				}
				return s.pass(each(&row))
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A session is one use of one file. It tells the file's faults, which are the user's to mend,
// from those of the store and the caller, whatever a format's library makes of them.
type session struct {
	ctx    context.Context
	file   corpus.File
	format codec
	store  store.Store
	name   string
	ahead  *ahead.Follower // if set, the file is read through it

	mutex   sync.Mutex // a reader may fetch the file in a goroutine of its own
	foreign error      // the first failure that is not the file's
}

// with runs use on a file, and gives a fault of the file as an InputError that names it.
func with(ctx context.Context, file corpus.File, use func(*session) error) error {
	s := &session{ctx: ctx, file: file, format: formats[file.Format].codec}
	var err error
	if file.Table.HasLog() {
		if s.format, err = s.tableFormat(); err != nil {
			return err
		}
	}
	if s.store, s.name, err = Locate(ctx, file.Path); err != nil {
		return err
	}
	err = use(s)
	switch {
	case s.foreign != nil:
		return s.foreign
	case errors.Is(err, context.Canceled): // while waiting for a relay
		return err
	case err != nil:
		return s.explain(err)
	}
	return nil
}

// withUnchanged is with, for a file that must be as planned from the start of its use to the end.
func withUnchanged(ctx context.Context, file corpus.File, use func(*session) error) error {
	return with(ctx, file, func(s *session) error {
		if s.format.read == nil {
			return fmt.Errorf("the format %q is unknown to this version", file.Format)
		}
		if err := s.checkUnchanged(); err != nil {
			return err
		}
		err := use(s)
		if s.foreign == nil {
			if changed := s.checkUnchanged(); changed != nil {
				return changed
			}
		}
		return err
	})
}

// CheckUnchanged refuses the first of some files that is no longer as it was planned.
func CheckUnchanged(ctx context.Context, files []corpus.File) error {
	for _, file := range files {
		if err := with(ctx, file, (*session).checkUnchanged); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) checkUnchanged() error {
	entry, err := s.store.Stat(s.ctx, s.name)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("the file has gone since the job was planned")
	}
	if err == nil && !IsUnchanged(s.file, entry) {
		return errors.New("the file has changed since the job was planned: run the job again")
	}
	return s.passStore(err)
}

// IsUnchanged reports whether a file is still as it was planned.
func IsUnchanged(file corpus.File, now store.Entry) bool {
	if file.Table.HasLog() { // a table never writes a file twice, and its log has the size
		return now.Size == file.Size
	}
	return now.Fingerprint == file.Fingerprint
}

func (s *session) explain(err error) error { return corpus.BadInputf("%s: %w", s.file.Name, err) }

// pass marks err, if there is one, as no fault of the file.
func (s *session) pass(err error) error {
	if err != nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.foreign = cmp.Or(s.foreign, err)
	}
	return err
}

func (s *session) passStore(err error) error {
	if err == io.EOF || isUserFault(err) { //nolint:errorlint // a lost connection may wrap io.EOF
		return err
	}
	return s.pass(err)
}

func isUserFault(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

func (s *session) ReadAt(p []byte, offset int64) (int, error) {
	if s.ahead != nil {
		n, err := s.ahead.ReadAt(p, offset)
		return n, s.passStore(err)
	}
	n, err := s.store.ReadAt(s.ctx, s.name, p, offset)
	return n, s.passStore(err)
}

// readAhead has a file in a bucket fetched ahead of its reader until stop, which is expected to read up to
// so many bytes. It returns the limits that this leaves for the reader.
func (s *session) readAhead(limit corpus.Limits, expected int64) (_ corpus.Limits, stop func()) {
	if !store.IsURL(s.file.Path) {
		return limit, func() {}
	}
	memory := min(limit.Memory/8, 32<<20)
	limit.Memory -= memory
	read := func(ctx context.Context, p []byte, offset int64) (int, error) {
		return s.store.ReadAt(ctx, s.name, p, offset)
	}
	s.ahead = ahead.Follow(s.ctx, read, s.file.Size, expected, int(memory))
	return limit, s.ahead.Close
}

func (s *session) source() corpus.Source {
	block := 256 << 10 // stays in the processor's cache
	if store.IsURL(s.file.Path) {
		block = 8 << 20
	}
	return corpus.Source{ReaderAt: s, File: s.file, Block: block, Done: s.ctx.Done()}
}

// Locate gives a store that holds the absolute path or URL, and its name there.
func Locate(ctx context.Context, location string) (store.Store, string, error) {
	return locate.File(ctx, location)
}

package stream

import (
	"io"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A RecordLimiter stops a library's parser from buffering a record without bound. It also heeds an interruption,
// since a small archive may expand for a long time without another read of the file.
type RecordLimiter struct {
	Source  corpus.Source
	In      io.Reader
	Longest int64
	TooLong error // what a read gives past that

	read int64
}

// StartRecord says that the parser has let go of what it has read.
func (l *RecordLimiter) StartRecord() { l.read = 0 }

func (l *RecordLimiter) Read(p []byte) (int, error) {
	if err := l.Source.Interruption(); err != nil {
		return 0, err
	}
	if l.read >= l.Longest {
		return 0, l.TooLong
	}
	n, err := l.In.Read(p)
	l.read += int64(n)
	return n, err
}

package task

// An upload holds about three parts in memory, and a task has many outputs. So an output for a bucket is
// written to a temporary file, and the task never waits for the network while it works. Once that file has a
// whole part, and if one of the task's few slots is free, an upload follows it as it grows. Any other is
// uploaded when the task has ended, and its memory is free.

import (
	"context"
	"io"
	"os"
	"sync/atomic"

	"github.com/batchdedup/batchdedup/io/store"
)

const uploadMemory = 3 * store.PartSize

// uploadSlots returns how many uploads may run beside a task. They take up to a fifth of its memory.
func uploadSlots(memory int) int { return min(memory/5/uploadMemory, 3) }

// An upload is a store.Writer for a bucket.
type upload struct {
	ctx    context.Context
	cancel context.CancelFunc
	file   *outputFile
	spool  *os.File
	size   atomic.Int64

	grown    chan struct{} // has a value while the spool has more to send, and is closed when that is all
	followed bool
	result   chan error // of following, and closed after that
}

func newUpload(file *outputFile) (store.Writer, error) {
	spool, err := file.task.shuffler.TempFile()
	if err != nil {
		return nil, err
	}
	u := &upload{file: file, spool: spool, grown: make(chan struct{}, 1), result: make(chan error, 1)}
	u.ctx, u.cancel = context.WithCancel(file.task.ctx)
	return u, nil
}

func (u *upload) Write(p []byte) (int, error) {
	n, err := u.spool.Write(p)
	size := u.size.Add(int64(n))
	if t := u.file.task; !u.followed && size >= store.PartSize && t.uploadSlots > 0 {
		t.uploadSlots--
		u.follow()
	}
	select {
	case u.grown <- struct{}{}:
	default:
	}
	return n, err
}

func (u *upload) follow() {
	u.followed = true
	go func() {
		defer close(u.result)
		u.result <- u.send()
	}()
}

// send copies the spool to the bucket as it grows, and commits it when it has ended.
func (u *upload) send() error {
	w, err := u.file.store.Create(u.ctx, u.file.name)
	if err != nil {
		return err
	}
	defer w.Abort()
	var sent int64
	for more := true; more; {
		select {
		case _, more = <-u.grown:
		case <-u.ctx.Done():
			return u.ctx.Err()
		}
		n, err := io.Copy(w, io.NewSectionReader(u.spool, sent, u.size.Load()-sent))
		if err != nil {
			return err
		}
		sent += n
	}
	return w.Commit()
}

func (u *upload) Commit() error {
	close(u.grown)
	if !u.followed {
		u.follow()
	}
	return <-u.result
}

func (u *upload) Abort() {
	u.cancel()
	if u.followed {
		<-u.result //nolint:errcheck // it has been cancelled
	}
}

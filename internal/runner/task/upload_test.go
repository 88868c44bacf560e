package task

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/store/storetest"
)

func TestUploadsRunBesideTheirTask(t *testing.T) {
	const memory = 5 * uploadMemory // which has one slot
	data := make([]byte, 2*store.PartSize+1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	outputs := []StreamFile{"followed", "waiting"}
	errTask := errors.New("the task fails")
	for _, outcome := range []string{"success", "failed task", "refused part"} {
		s3 := storetest.StartS3(t)
		partSent := make(chan struct{})
		notePart := sync.OnceFunc(func() { close(partSent) })
		s3.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Query().Has("partNumber") {
				notePart()
				if outcome == "refused part" {
					_, _ = io.Copy(io.Discard, r.Body)
					w.WriteHeader(http.StatusForbidden)
					return
				}
			}
			server.ServeHTTP(w, r)
		})
		work := must(store.Open(t.Context(), s3.URL))
		r := NewRunner(WithScale(t.Context(), Scale{TaskMemory: memory}), work, Resources{Memory: 1 << 30, Workers: 1})
		written, err := NewStage("write", func(_ *Runner, task *Task, _ None) (None, error) {
			for _, output := range outputs {
				must(task.WriteStream(output).Write(data))
			}
			<-partSent
			if second := task.files[1].file.(*upload); second.followed || task.Total() != memory-uploadMemory {
				t.Errorf("the uploads take more than the %d bytes that the task has given up", memory-task.Total())
			}
			if outcome == "failed task" {
				return None{}, errTask
			}
			return None{}, nil
		}).Run(t.Context(), r, make([]Spec[None], 1))
		if outcome != "success" {
			if left := must(work.List(t.Context(), "")); err == nil || len(left) > 0 {
				t.Errorf("a %s gave %v, and left %v", outcome, err, left)
			}
			continue
		}
		must(0, err)
		for _, output := range outputs {
			if got := must(io.ReadAll(Reader(t.Context(), work).Stream(written.Stream(output)))); !bytes.Equal(got, data) {
				t.Errorf("%s has other bytes than were written", output)
			}
		}
	}
}

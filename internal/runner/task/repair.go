package task

// A task is redone by withdrawing its manifest, with the summary that has a copy of it, and running the job again.

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/batchdedup/batchdedup/shuffle"
)

// WithdrawStage withdraws all tasks of a stage.
func (r *Runner) WithdrawStage(ctx context.Context, stage string) error {
	if err := r.Store.Remove(ctx, summaryFile(stage)); err != nil {
		return err
	}
	return RemoveAll(ctx, r.Store, path.Join(Folder, stage), nil)
}

// WithdrawWriter withdraws the task that wrote the damaged work file that err is about, and reports
// whether there was one.
func (r *Runner) WithdrawWriter(ctx context.Context, err error) bool {
	corrupt, ok := errors.AsType[*shuffle.CorruptError](err)
	if !ok || !strings.HasPrefix(corrupt.File, Folder+"/") {
		return false
	}
	stem := corrupt.File[:strings.LastIndexByte(corrupt.File, '-')]
	stage := path.Base(path.Dir(stem))
	return r.Store.Remove(ctx, summaryFile(stage)) == nil && r.Store.Remove(ctx, stem+".done") == nil
}

// WithdrawDamaged reads back the work files of all finished tasks, and withdraws each task that has a
// damaged one. What damages one file, such as a loss of power, has often damaged many.
func (r *Runner) WithdrawDamaged(ctx context.Context) error {
	entries, err := r.Store.List(ctx, Folder)
	if err != nil {
		return err
	}
	return Each(ctx, r.Workers, len(entries), func(ctx context.Context, i int) error {
		if path.Ext(entries[i].Name) != ".done" {
			return nil
		}
		err := r.checkOutputs(ctx, entries[i].Name)
		if errors.Is(err, ErrDamaged) || r.WithdrawWriter(ctx, err) {
			return nil // a damaged manifest counts as none
		}
		return err
	})
}

func (r *Runner) checkOutputs(ctx context.Context, manifestName string) error {
	var done manifest
	if err := Load(ctx, r.Store, manifestName, &done); err != nil {
		return err
	}
	reader := Reader(ctx, r.Store)
	for name, runs := range done.Outputs {
		check := reader.Check
		if strings.HasSuffix(name, blobSuffix) {
			check = func(blob shuffle.Run) error { return r.checkSize(ctx, blob) }
		}
		for _, run := range runs {
			if !strings.HasPrefix(run.File, Folder+"/") {
				continue // kept in another store
			}
			if err := check(run); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkSize is all that can be checked of a blob without its pointers.
func (r *Runner) checkSize(ctx context.Context, blob shuffle.Run) error {
	entry, err := r.Store.Stat(ctx, blob.File)
	if errors.Is(err, fs.ErrNotExist) || err == nil && entry.Size != blob.End {
		return &shuffle.CorruptError{File: blob.File, Offset: entry.Size, Cause: "the file is cut short"}
	}
	return err
}

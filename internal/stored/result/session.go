package result

// Every command that writes goes through the same steps:
//
//	Open      connect to the output folder and the work folder
//	Lock      keep other runs off them
//	Complete  run the stages, repairing damaged files; publish; clear the scratch away
//	Close     unlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

const (
	lockFile = task.Folder + ".lock"
	// PlanFile is where a job may save what it was asked to do. It is the last scratch to be removed.
	PlanFile = task.Folder + "/plan"
	// besideAnother ends the names of the stages of a command that shares its folder with an unfinished job.
	besideAnother = "-beside"
	// maxRepairs ends a job on a disk that keeps damaging files.
	maxRepairs = 20
)

// A Session is one command's use of an output folder and a work folder.
type Session struct {
	Out    Folder
	Work   store.Store
	Runner *task.Runner

	held    []context.Context // each ends if its lock is lost
	unlocks []func() error
}

// Open returns a session. Without a work folder, the scratch goes inside out.
func Open(ctx context.Context, out, work string, resources task.Resources) (*Session, error) {
	outStore, err := store.Open(ctx, out)
	if err != nil {
		return nil, err
	}
	workStore, err := store.OpenScratch(ctx, cmp.Or(work, out))
	if err != nil {
		return nil, err
	}
	return &Session{Out: Folder{outStore}, Work: workStore, Runner: task.NewRunner(ctx, workStore, resources)}, nil
}

// Lock keeps other runs off some stores, such as an index, and the session's own, until Close.
// Nil stores are passed over. A session that has its locks already takes no more.
func (s *Session) Lock(ctx context.Context, others ...store.Store) error {
	if s.unlocks != nil {
		return nil
	}
	if err := s.Out.checkOwn(ctx); err != nil {
		return err
	}
	locked := map[string]bool{}
	for _, target := range append(others, s.Out, s.Work) {
		if target == nil || locked[target.URL("")] {
			continue
		}
		locked[target.URL("")] = true
		if err := s.lock(ctx, target); err != nil {
			return errors.Join(err, s.Close())
		}
	}
	return nil
}

// lock takes one lock. Taking it can be cancelled, but holding it outlasts ctx.
func (s *Session) lock(ctx context.Context, target store.Store) error {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, cancel)
	held, unlock, err := target.Lock(lasting, lockFile)
	detach()
	if errors.Is(err, store.ErrLocked) {
		return fmt.Errorf("%s is %w; wait for that to end, or use another folder", target.URL(""), store.ErrLocked)
	}
	if err != nil {
		return err
	}
	s.held = append(s.held, held)
	s.unlocks = append(s.unlocks, unlock)
	return nil
}

// WhileLocked calls do with a context that also ends if a lock is lost, and then returns that as the error.
func (s *Session) WhileLocked(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, held := range s.held {
		if held.Err() != nil {
			return context.Cause(held)
		}
		defer context.AfterFunc(held, func() { cancel(context.Cause(held)) })()
	}
	err := do(ctx)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, store.ErrLeaseLost) {
		return fmt.Errorf("%w; run the same command again", cause)
	}
	return err
}

// Close releases the locks.
func (s *Session) Close() (err error) {
	for _, unlock := range s.unlocks {
		err = errors.Join(err, unlock())
	}
	s.held = nil
	s.unlocks = nil
	return err
}

// ErrFinished returns the refusal to replace the finished result in a folder.
func ErrFinished(out string) error {
	return corpus.BadInputf("%s already holds a result; replace it with --overwrite, or choose another --out", out)
}

// Steps are what is particular to one command.
type Steps struct {
	// Stage runs the stages, up to the staged files of the result. It is called again after a repair.
	Stage func(context.Context) ([]File, error)
	// Publish puts the files in place.
	Publish func(context.Context, []File) error
	// Withdraw, if set, is offered each failure of Stage. If that is about a damaged file other than a
	// work file, it withdraws the tasks that wrote it and reports true.
	Withdraw func(context.Context, error) bool
	Warn     func(message string) // may be nil
}

// Complete takes a locked session from its first unfinished task to a published result.
func (s *Session) Complete(ctx context.Context, steps Steps) error {
	return s.WhileLocked(ctx, func(ctx context.Context) error {
		files, err := s.Build(ctx, steps)
		if err != nil {
			return err
		}
		if err := steps.Publish(ctx, files); err != nil {
			return err
		}
		return s.Clear(ctx)
	})
}

// Build runs the stages, and runs them again if that mends damaged files.
func (s *Session) Build(ctx context.Context, steps Steps) ([]File, error) {
	for repairs := 0; ; repairs++ {
		s.Runner.Restart()
		files, err := steps.Stage(ctx)
		if err == nil {
			err = s.Out.Verify(ctx, files)
		}
		if err == nil || repairs == maxRepairs || !s.withdraw(ctx, steps, err) {
			return files, err
		}
		if steps.Warn != nil {
			steps.Warn(fmt.Sprintf("%v; writing it again", err))
		}
	}
}

func (s *Session) withdraw(ctx context.Context, steps Steps, cause error) bool {
	if s.Runner.WithdrawWriter(ctx, cause) {
		return s.Runner.WithdrawDamaged(ctx) == nil
	}
	return steps.Withdraw != nil && steps.Withdraw(ctx, cause)
}

// Clear removes the scratch. The plan goes last, so that a job that is cut short here is still known.
func (s *Session) Clear(ctx context.Context) error {
	if s.Runner.Round == besideAnother {
		isOthers := func(name string) bool { return !strings.HasSuffix(path.Dir(name), besideAnother) }
		return task.RemoveAll(ctx, s.Work, task.Folder, isOthers)
	}
	if s.Work.URL("") != s.Out.URL("") {
		if err := task.RemoveAll(ctx, s.Out.Store, task.Folder, nil); err != nil {
			return err
		}
	}
	isPlan := func(name string) bool { return strings.HasPrefix(name, PlanFile) }
	if err := task.RemoveAll(ctx, s.Work, task.Folder, isPlan); err != nil {
		return err
	}
	return task.RemoveAll(ctx, s.Work, task.Folder, nil)
}

// Discard removes the scratch of another job. Its plan goes first, so that what is left cannot be resumed.
func (s *Session) Discard(ctx context.Context) error {
	if err := s.Work.Remove(ctx, PlanFile); err != nil {
		return err
	}
	return s.Clear(ctx)
}

// CompleteAfresh is Complete for a command that never resumes, and so leaves no scratch even if it fails.
// The work of a job that is unfinished in the same folder stays.
func (s *Session) CompleteAfresh(ctx context.Context, steps Steps) error {
	if _, err := s.Work.Stat(ctx, PlanFile); err == nil {
		s.Runner.Round = besideAnother
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := s.WhileLocked(ctx, s.Clear)
	if err == nil {
		err = s.Complete(ctx, steps)
	}
	if err != nil {
		_ = s.WhileLocked(context.WithoutCancel(ctx), s.Clear) // the first failure is the one to report
	}
	return err
}

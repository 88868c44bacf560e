package task

import "context"

// A Timer lets a benchmark time the tasks that run in this process. It is called as a task of a stage
// starts, and stop is called when the task has committed or failed.
type Timer func(stage string) (stop func())

type timerKey struct{}

// WithTimer returns a context in which all tasks are timed.
func WithTimer(ctx context.Context, timer Timer) context.Context {
	return context.WithValue(ctx, timerKey{}, timer)
}

func startTimer(ctx context.Context, stage string) (stop func()) {
	if timer, ok := ctx.Value(timerKey{}).(Timer); ok {
		return timer(stage)
	}
	return func() {}
}

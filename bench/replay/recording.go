//go:build unix

package main

import "slices"

// A recording has the seconds of each part of a job. A stage's tasks wait for all tasks of the stage before,
// and then for the serial work between the two.
type recording struct {
	Stages     []stage `json:"stages"`
	Publishing float64 `json:"publishing"` // all that follows the last task

	now  clock
	last float64 // when the latest task ended, or the job began
}

type stage struct {
	Name   string    `json:"name"`
	Serial float64   `json:"serial"` // before its first task; for the first stage, this is planning
	Tasks  []float64 `json:"tasks"`  // in the order in which the runner starts them, which is heaviest first
}

// time is a task.Timer for tasks that run one at a time.
func (r *recording) time(name string) (stop func()) {
	if len(r.Stages) == 0 || r.Stages[len(r.Stages)-1].Name != name {
		r.Stages = append(r.Stages, stage{Name: name, Serial: r.now() - r.last})
		r.last = r.now()
	}
	s := &r.Stages[len(r.Stages)-1]
	return func() {
		end := r.now()
		s.Tasks = append(s.Tasks, end-r.last)
		r.last = end
	}
}

// finish counts as publishing what is left of the job's seconds.
func (r *recording) finish(seconds float64) { r.Publishing = seconds - r.seconds(1) }

// seconds returns the wall time of the job on so many workers.
func (r *recording) seconds(workers int) float64 {
	sum := r.Publishing
	for _, s := range r.Stages {
		sum += s.seconds(workers)
	}
	return sum
}

// serial returns the seconds in which no task runs.
func (r *recording) serial() float64 {
	sum := r.Publishing
	for _, s := range r.Stages {
		sum += s.Serial
	}
	return sum
}

// seconds returns the wall time of the stage, with its serial work, if each task goes to the first worker that is free.
func (s stage) seconds(workers int) float64 {
	free := make([]float64, workers)
	for _, seconds := range s.Tasks {
		free[slices.Index(free, slices.Min(free))] += seconds
	}
	return s.Serial + slices.Max(free)
}

func (s stage) longest() float64 { return slices.Max(s.Tasks) }

// Package ordered runs pieces of work on several processors, and takes their results in order.
package ordered

// A Queue is for one goroutine, which must call Wait or Abandon in the end.
type Queue struct {
	running chan struct{}
	slots   int
	jobs    []job
}

type job struct {
	done <-chan error
	then func() error
}

// NewQueue returns a queue that works on so many processors, and holds up to so many jobs.
// More slots than processors keep those busy while the oldest job holds up the rest.
func NewQueue(processors, slots int) *Queue {
	return &Queue{running: make(chan struct{}, processors), slots: slots}
}

// Go starts work. Once that has succeeded, a later call of the queue calls then, after that of each earlier job.
// Go returns when a slot is free.
func (q *Queue) Go(work, then func() error) error {
	done := make(chan error, 1)
	q.running <- struct{}{}
	go func() {
		done <- work()
		<-q.running
	}()
	q.jobs = append(q.jobs, job{done, then})
	return q.finish(q.slots - 1)
}

// Wait finishes all jobs, or gives the error of the earliest that has one.
func (q *Queue) Wait() error { return q.finish(0) }

func (q *Queue) finish(left int) error {
	for len(q.jobs) > left {
		oldest := q.jobs[0]
		q.jobs = q.jobs[1:]
		if err := <-oldest.done; err != nil {
			return err
		}
		if err := oldest.then(); err != nil {
			return err
		}
	}
	return nil
}

// Abandon waits for any work, and ignores its results.
func (q *Queue) Abandon() {
	for _, j := range q.jobs {
		<-j.done //nolint:errcheck // the caller has an error already
	}
	q.jobs = nil
}

//go:build unix

// Replay predicts how the default job scales to more processors than this machine has.
//
// It runs the job as it would be cut for many workers, with their memory, but one task at a time on one
// processor. It records the time of each task, and of the work between the stages. The files that are checked,
// moved and removed side by side at the end count as tasks. Then it deals the tasks out to 1, 2, 16 and 64
// workers as the runner does. It cannot see what workers cost each other in memory bandwidth, the disk or
// locks, so -check compares its prediction with a real run.
//
// usage: go run ./bench/replay [FLAGS] INPUT...
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/stages"
)

var (
	cut      = flag.Int("cut", 64, "cut the job for so many `workers`")
	memory   = flag.Int64("memory", 1024, "`MiB` of --memory for each of those workers")
	folder   = flag.String("folder", os.TempDir(), "where the result and the scratch go meanwhile")
	wall     = flag.Bool("wall", false, "record wall time, which includes waiting for the disk, rather than CPU time")
	check    = flag.Int("check", 0, "also run the same tasks on so many real `workers`, and compare")
	baseline = flag.Bool("baseline", false, "also run the job as it is cut for one worker, and give the speed-up over that")
	save     = flag.String("save", "", "write the recording to this JSON `file`")
)

var replayedWorkers = []int{1, 2, 16, 64}

func main() {
	flag.Parse()
	if flag.NArg() == 0 || *cut < 1 {
		log.Fatal("usage: go run ./bench/replay [FLAGS] INPUT...")
	}
	if err := measure(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context) error {
	recorded, err := record(ctx, *cut)
	if err != nil {
		return err
	}
	printTable(recorded)
	if *save != "" {
		data, err := json.MarshalIndent(recorded, "", " ")
		if err := errors.Join(err, os.WriteFile(*save, data, 0o666)); err != nil {
			return err
		}
	}
	if *baseline {
		alone, err := record(ctx, 1)
		if err != nil {
			return err
		}
		fmt.Printf("\nCut for one worker, the job takes %.2f s: %.1f times as long as on %d workers.\n",
			alone.seconds(1), alone.seconds(1)/recorded.seconds(*cut), *cut)
	}
	if *check > 0 {
		debug.FreeOSMemory() // so that this run too pays for its pages
		took, err := runJob(ctx, *cut, *check, wallClock)
		if err != nil {
			return err
		}
		predicted := recorded.seconds(*check)
		fmt.Printf("\nOn %d real workers the job takes %.2f s: %.2f times the predicted %.2f s.\n", *check, took, took/predicted, predicted)
	}
	return nil
}

// A clock gives seconds since some fixed moment.
type clock func() float64

var started = time.Now()

func wallClock() float64 { return time.Since(started).Seconds() }

func cpuClock() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// record runs the job, cut for so many workers, on one.
func record(ctx context.Context, cutFor int) (*recording, error) {
	r := &recording{now: cpuClock}
	if *wall {
		r.now = wallClock
	}
	debug.FreeOSMemory()
	r.last = r.now()
	seconds, err := runJob(task.WithTimer(ctx, r.time), cutFor, 1, r.now)
	r.finish(seconds)
	return r, err
}

// runJob runs the job on so many workers and processors, cut as for a machine with cutFor, and returns its seconds.
func runJob(ctx context.Context, cutFor, workers int, now clock) (seconds float64, err error) {
	out, err := os.MkdirTemp(*folder, "replay-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(out)) }()
	machine, err := task.Share(*memory<<20*int64(cutFor), cutFor)
	if err != nil {
		return 0, err
	}
	debug.SetMemoryLimit(machine.Heap())
	runtime.GOMAXPROCS(workers)
	scale := task.Scale{Sizes: task.SizesFor(cutFor), TaskMemory: machine.TaskMemory(), Resident: machine.Resident()}
	scale.Sizes.Cached = machine.Memory // by default, both are half of the machine's memory
	config := stages.Config{Inputs: flag.Args(), Out: out, Workers: workers, Memory: machine.Memory}
	start := now()
	_, err = stages.Run(task.WithScale(ctx, scale), config)
	return now() - start, err
}

func printTable(r *recording) {
	head := "| Stage | Tasks | Longest s | Serial s before"
	rule := "|---|---|---|---"
	for _, workers := range replayedWorkers {
		head += fmt.Sprintf(" | s on %d (speed-up)", workers)
		rule += "|---"
	}
	fmt.Printf("%s |\n%s|\n", head, rule)
	tasks := 0
	for _, s := range r.Stages {
		tasks += len(s.Tasks)
		printRow(s.Name, strconv.Itoa(len(s.Tasks)), fmt.Sprintf("%.3f", s.longest()), s.Serial, s.seconds)
	}
	printRow("publishing", "", "", r.Publishing, func(int) float64 { return r.Publishing })
	printRow("All", strconv.Itoa(tasks), "", r.serial(), r.seconds)
}

func printRow(name, tasks, longest string, serial float64, seconds func(workers int) float64) {
	fmt.Printf("| %s | %s | %s | %.3f", name, tasks, longest, serial)
	for _, workers := range replayedWorkers {
		fmt.Printf(" | %.3f (%.1f)", seconds(workers), seconds(1)/seconds(workers))
	}
	fmt.Println(" |")
}

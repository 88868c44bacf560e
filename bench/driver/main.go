//go:build unix

// Driver measures the work between the stages of a job that is far too large to run.
//
// It plans the default job over sparse files, and calls what "task next" and "task finish" call, each time in a
// new process. No task runs: each gets a made-up manifest, with as many runs as it would have on web pages, and
// empty files. The work folder is local, and its operations are counted as the requests that S3 would take.
//
// usage: go run ./bench/driver [-v] FOLDER SPLITS...
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/stages"
)

const (
	slots         = 1000 // tasks that the cluster runs at once
	splitBytes    = 512 << 20
	splitsPerFile = 1000
	headBytes     = 20 << 20 // of each file, which hold more lines than the planner reads
)

var (
	verbose = flag.Bool("v", false, "print a row for each call of the driver too")
	call    = flag.String("call", "", "be the process of one call, next or finish, on the job in FOLDER")
)

func main() {
	flag.Parse()
	ctx := context.Background()
	if *call != "" {
		if err := answerCall(ctx, flag.Arg(0)); err != nil {
			log.Fatal(err)
		}
		return
	}
	if flag.NArg() < 2 {
		log.Fatal("usage: go run ./bench/driver [-v] FOLDER SPLITS...")
	}
	fmt.Println("| Calls | Tasks | CPU s | Peak MiB | Requests | Of them, for 1,000 names | MB read | MB written |")
	fmt.Println("|---|---|---|---|---|---|---|---|")
	for _, argument := range flag.Args()[1:] {
		splits, err := strconv.Atoi(argument)
		if err == nil {
			err = measure(ctx, flag.Arg(0), splits)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

// A cost is that of one call of the driver and the stage that it names, or of a whole job.
type cost struct {
	Stage string
	Tasks int
	traffic
	seconds float64
	peak    int64 // bytes
}

func (c *cost) add(more cost) {
	c.Tasks += more.Tasks
	c.traffic.add(more.traffic)
	c.seconds += more.seconds
	c.peak = max(c.peak, more.peak)
}

func (c *cost) print(name string) {
	fmt.Printf("| %s | %d | %.1f | %d | %d | %d | %.0f | %.0f |\n",
		name, c.Tasks, c.seconds, c.peak>>20, c.Requests, c.Batches, float64(c.Read)/1e6, float64(c.Written)/1e6)
}

// measure takes a job of so many splits from its plan to its result, and prints what the driver has cost.
func measure(ctx context.Context, parent string, splits int) (err error) {
	folder, err := os.MkdirTemp(parent, "driver-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	out := filepath.Join(folder, "out")
	if err := plan(ctx, folder, out, splits); err != nil {
		return err
	}
	var total cost
	for name, last := "next", ""; ; {
		c, err := callDriver(ctx, name, out)
		if c.Tasks > 0 && c.Stage == last {
			return fmt.Errorf("the driver does not accept the made-up manifests of %s", last)
		}
		last = c.Stage
		if err == nil && c.Tasks > 0 {
			err = makeUpStage(ctx, out, c.Stage, splits)
		}
		if err != nil {
			return err
		}
		if name == "finish" {
			c.print(fmt.Sprintf("finish, %d splits", splits))
			return nil
		}
		total.add(c)
		if *verbose {
			c.print("next " + c.Stage)
		}
		if c.Tasks == 0 {
			total.print(fmt.Sprintf("every next, %d splits", splits))
			name = "finish"
		}
	}
}

// plan plans a job over JSON Lines files that are holes, but for their heads.
func plan(ctx context.Context, folder, out string, splits int) error {
	if splits <= 0 || splits%splitsPerFile != 0 {
		return fmt.Errorf("SPLITS must be a multiple of %d", splitsPerFile)
	}
	first := filepath.Join(folder, "pages")
	line := `{"id": "a", "text": "` + strings.Repeat("some words ", 300) + `"}` + "\n"
	if err := os.WriteFile(first, []byte(strings.Repeat(line, headBytes/len(line))), 0o666); err != nil {
		return err
	}
	if err := os.Truncate(first, splitsPerFile*splitBytes); err != nil {
		return err
	}
	config := stages.Config{Out: out, Workers: slots}
	config.Text = []string{"text"}
	for i := range splits / splitsPerFile {
		name := fmt.Sprintf("%s-%04d.jsonl", first, i)
		if err := os.Link(first, name); err != nil {
			return err
		}
		config.Inputs = append(config.Inputs, name)
	}
	job, err := stages.Start(ctx, config)
	if err != nil {
		return err
	}
	return job.Close()
}

// callDriver runs one call in a process of its own.
func callDriver(ctx context.Context, name, out string) (c cost, _ error) {
	self, err := os.Executable()
	if err != nil {
		return c, err
	}
	process := exec.CommandContext(ctx, self, "-call", name, out)
	process.Stderr = os.Stderr
	answer, err := process.Output()
	if err != nil {
		return c, err
	}
	c.seconds = (process.ProcessState.UserTime() + process.ProcessState.SystemTime()).Seconds()
	c.peak = process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		c.peak <<= 10
	}
	return c, json.Unmarshal(answer, &c)
}

// answerCall is the process that callDriver starts.
func answerCall(ctx context.Context, out string) error {
	counter := new(counter)
	ctx = store.WithWrapper(ctx, counter.wrap)
	job, err := stages.Open(ctx, out, 0)
	if err != nil {
		return err
	}
	var c cost
	if *call == "finish" {
		_, err = job.Finish(ctx)
	} else {
		c.Stage, c.Tasks, err = job.Next(ctx)
	}
	if err := errors.Join(err, job.Close()); err != nil {
		return err
	}
	c.traffic = counter.total
	return json.NewEncoder(os.Stdout).Encode(c)
}

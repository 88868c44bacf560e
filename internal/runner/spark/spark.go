// Package spark hands a planned job to spark-submit.
package spark

import (
	"context"
	_ "embed" // for Driver
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// Driver is the PySpark program that runs a job's tasks.
//
//go:embed driver.py
var Driver string

// Submit is the path of spark-submit.
type Submit string

// Find looks for spark-submit in SPARK_HOME, then on the PATH.
func Find() (Submit, error) {
	name := "spark-submit"
	if home := os.Getenv("SPARK_HOME"); home != "" {
		name = filepath.Join(home, "bin", name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", corpus.BadInputf("--engine spark needs spark-submit on the PATH, or SPARK_HOME set: %w", err)
	}
	return Submit(path), nil
}

// checkOptions refuses to start the driver on another machine, which has neither the binary nor this run's lock.
func checkOptions(options []string) error {
	joined := " " + strings.ReplaceAll(strings.Join(options, " "), "=", " ") + " "
	if strings.Contains(joined, " --deploy-mode cluster ") || strings.Contains(joined, " spark.submit.deployMode cluster ") {
		return corpus.BadInputf("--deploy-mode cluster is not supported, as the driver runs this machine's binary: use --deploy-mode client")
	}
	return nil
}

// Run runs all tasks of the job in work, each in memory bytes unless that is zero. Spark's output goes
// to standard error.
func (s Submit) Run(ctx context.Context, work string, memory int64, options []string) error {
	if err := checkOptions(options); err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "batchdedup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	driver := filepath.Join(folder, "driver.py")
	if err := os.WriteFile(driver, []byte(Driver), 0o666); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, string(s), options...)
	cmd.Args = append(cmd.Args, driver, binary, work, "--no-finish")
	if memory > 0 {
		cmd.Args = append(cmd.Args, "--memory", strconv.FormatInt(memory, 10))
	}
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	cmd.WaitDelay = 30 * time.Second
	err = runTied(cmd)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 2 {
		return corpus.BadInputf("a task on Spark met the fault in the input shown above")
	}
	if err != nil {
		return fmt.Errorf("spark-submit failed (%w); the same command goes on from the finished tasks", err)
	}
	return nil
}

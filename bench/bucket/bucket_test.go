//go:build unix

// Package bucket times whole jobs whose input, scratch and result are in a fake S3 on loopback, which answers
// as slowly as a real one.
//
// usage: go test ./bench/bucket -bench . -benchtime 1x -args [FLAGS] INPUT_FILE BINARY...
package bucket

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/store/storetest"
)

var (
	latency = flag.Duration("latency", 30*time.Millisecond, "before each answer")
	rate    = flag.Int64("rate", 50, "`MB` a second, for each request")
	memory  = flag.String("memory", "1GiB", "of the job, which has one worker")
)

// A link delays the bytes of one request as a slow connection would.
type link struct {
	http.ResponseWriter
	io.ReadCloser
	free time.Time // when the bytes so far will have passed
}

func (l *link) carry(bytes int) {
	l.free = l.free.Add(time.Duration(bytes) * time.Microsecond / time.Duration(*rate))
	time.Sleep(time.Until(l.free))
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.ReadCloser.Read(p)
	l.carry(n)
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	l.carry(len(p))
	return l.ResponseWriter.Write(p)
}

func BenchmarkJob(b *testing.B) {
	if flag.NArg() < 2 {
		b.Skip("name an input file and some binaries, after -args")
	}
	for _, binary := range flag.Args()[1:] {
		b.Run(filepath.Base(binary), func(b *testing.B) { measure(b, flag.Arg(0), binary) })
	}
}

func measure(b *testing.B, input, binary string) {
	s3 := storetest.StartS3(b)
	bucket, err := store.Open(b.Context(), s3.URL)
	if err != nil {
		b.Fatal(err)
	}
	data, err := os.ReadFile(input)
	if err != nil {
		b.Fatal(err)
	}
	name := filepath.Base(input)
	if err := store.WriteFile(b.Context(), bucket, name, data); err != nil {
		b.Fatal(err)
	}
	var requests atomic.Int64
	s3.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		requests.Add(1)
		time.Sleep(*latency)
		slow := &link{ResponseWriter: w, ReadCloser: r.Body, free: time.Now()}
		r.Body = slow
		server.ServeHTTP(slow, r)
	})
	var cpu time.Duration
	for i := 0; b.Loop(); i++ {
		out := bucket.URL(fmt.Sprint("out", i))
		job := exec.CommandContext(b.Context(), binary, "run", bucket.URL(name), "--out", out, "--workers", "1", "--memory", *memory, "--json", "--quiet")
		job.Stderr = os.Stderr
		output, err := job.Output()
		var summary struct{ Stages []task.Report }
		if err := errors.Join(err, json.Unmarshal(output, &summary)); err != nil {
			b.Fatal(err)
		}
		for _, stage := range summary.Stages {
			b.ReportMetric(stage.Seconds, stage.Name+"-s")
		}
		cpu += job.ProcessState.UserTime() + job.ProcessState.SystemTime()
	}
	b.ReportMetric(cpu.Seconds()/float64(b.N), "CPU-s/op")
	b.ReportMetric(float64(requests.Load())/float64(b.N), "requests/op")
}

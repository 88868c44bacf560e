//go:build integration && linux

package integration

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/batchdedup/batchdedup/io/store"
	_ "github.com/batchdedup/batchdedup/io/store/clouds"
)

func init() {
	check(os.Setenv("SPARK_LOCAL_IP", "127.0.0.1"))
	check(os.Setenv("SPARK_LOCAL_HOSTNAME", "localhost"))
}

var onSpark = []string{
	"--engine", "spark", "--workers", "1", "--memory", "256MiB", "--", "--master", "local-cluster[2,1,1024]",
	"--conf", "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1", "--conf", "spark.driver.bindAddress=127.0.0.1",
}

var portsTried atomic.Int64

// freePort returns a port for a server that is about to start. It lies below those that the kernel hands out,
// so no connection takes it in the meantime, and it is never returned twice.
func freePort() string {
	for {
		port := strconv.FormatInt(int64(12_000+os.Getpid()%100*100)+portsTried.Add(1), 10)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			check(listener.Close())
			return port
		}
	}
}

// startSeaweed serves the bucket s3://lake on loopback, and returns a counter of its requests.
func startSeaweed(t *testing.T) *atomic.Int64 {
	port := freePort()
	args := []string{
		"server", "-dir=" + t.TempDir(), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=1024", "-volume.max=100", "-volume.preStopSeconds=0", "-s3", "-s3.port=" + port, "-s3.port.iceberg=0",
	}
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+name+"="+freePort())
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	server := exec.Command("weed", args...) // it takes those keys for its own
	server.Dir = t.TempDir()
	var log bytes.Buffer
	server.Stderr = &log
	check(server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		if t.Failed() {
			t.Logf("SeaweedFS said:\n%s", log.Bytes()[max(log.Len()-4000, 0):])
		}
	})
	address := must(url.Parse("http://127.0.0.1:" + port))
	requests, proxy := new(atomic.Int64), httputil.NewSingleHostReverseProxy(address)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(counter.Close)
	t.Setenv("AWS_ENDPOINT_URL", counter.URL)
	client := s3.NewFromConfig(must(config.LoadDefaultConfig(t.Context())), func(o *s3.Options) { o.UsePathStyle = true })
	waitFor(t, "SeaweedFS", func() bool {
		// A server that is still starting may make the bucket and yet answer with an error.
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("lake")})
		_, err := client.HeadBucket(t.Context(), &s3.HeadBucketInput{Bucket: new("lake")})
		return err == nil
	})
	return requests
}

func upload(t *testing.T, location string, files []string) {
	bucket := must(store.Open(t.Context(), location))
	for _, file := range files {
		check(store.WriteFile(t.Context(), bucket, filepath.Base(file), must(os.ReadFile(file))))
	}
}

type process struct {
	pid, parent int
	command     string
}

// family returns the live processes that were started with the given mark in their environment.
func family(mark string) (members []process) {
	for _, dir := range must(filepath.Glob("/proc/[0-9]*")) {
		environment, _ := os.ReadFile(dir + "/environ")
		stat, _ := os.ReadFile(dir + "/stat")
		command, _ := os.ReadFile(dir + "/cmdline")
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); bytes.Contains(environment, []byte(mark)) && len(fields) > 1 {
			members = append(members, process{must(strconv.Atoi(filepath.Base(dir))), must(strconv.Atoi(fields[1])), strings.ReplaceAll(string(command), "\x00", " ")})
		}
	}
	return members
}

// startOnSpark starts a job, and returns it with the executor of a map task that is under way.
func startOnSpark(t *testing.T, log io.Writer, args ...string) (cmd *exec.Cmd, mark string, executor int) {
	mark = fmt.Sprintf("BATCHDEDUP_TEST=%d-%s", os.Getpid(), t.Name())
	cmd = command(slices.Concat([]string{"run"}, args, onSpark)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), mark), log
	check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	waitFor(t, "a map task", func() bool {
		members := family(mark)
		i := slices.IndexFunc(members, func(p process) bool {
			return strings.Contains(p.command, " task run ") && strings.Contains(p.command, " map ")
		})
		for i >= 0 && !strings.Contains(members[i].command, "ExecutorBackend") {
			parent := members[i].parent
			i = slices.IndexFunc(members, func(p process) bool { return p.pid == parent })
		}
		if i >= 0 {
			executor = members[i].pid
		}
		return i >= 0 || len(members) == 0
	})
	return cmd, mark, executor
}

func TestSeaweedAndSpark(t *testing.T) {
	requests := startSeaweed(t)
	files := must(filepath.Glob(pages + "/*.parquet"))
	upload(t, "s3://lake/pages", files)
	upload(t, "s3://lake/half", files[:len(files)/2])
	want := localVerdicts(t)

	t.Run("requests", func(t *testing.T) {
		for _, input := range []string{"half", "pages"} {
			requests.Store(0)
			summary, tasks := runJob(t, "s3://lake/"+input, "--out", "s3://lake/out-"+input, "--workers", "2", "--memory", "256MiB"), 0
			for _, stage := range summary.Stages {
				tasks += stage.Tasks
			}
			t.Logf("%d documents, %d tasks: %d requests", summary.Documents, tasks, requests.Load())
			if requests.Load() > int64(50*tasks) {
				t.Error("too many requests")
			}
		}
		if verdicts(t, "s3://lake/out-pages") != want {
			t.Error("the verdicts differ from those on a disk")
		}
		output(t, command("filter", "s3://lake/out-half"))
	})

	t.Run("killed executor", func(t *testing.T) {
		var log bytes.Buffer
		cmd, _, executor := startOnSpark(t, &log, "s3://lake/pages", "--out", "s3://lake/spark", "--work", "s3://lake/work")
		if executor != 0 {
			check(syscall.Kill(executor, syscall.SIGKILL))
		}
		if err := cmd.Wait(); err != nil || !strings.Contains(log.String(), "Lost executor") {
			t.Fatalf("%v\n%s", err, log.Bytes())
		}
		if verdicts(t, "s3://lake/spark") != want {
			t.Error("the verdicts differ from the local ones")
		}
	})

	t.Run("index and reference", func(t *testing.T) {
		local, out, reference := t.TempDir(), t.TempDir(), t.TempDir()
		runJob(t, "../testdata/tuesday.jsonl", "--index", reference, "--out", t.TempDir())
		runJob(t, "../testdata/monday.jsonl", "--index", local, "--out", t.TempDir())
		runJob(t, "../testdata/monday.jsonl", "--index", "s3://lake/index", "--out", t.TempDir())
		night := []string{"../testdata/sample.parquet", "--against", reference}
		runJob(t, slices.Concat(night, []string{"--index", local, "--out", out})...)
		summary := runJob(t, slices.Concat(night, []string{"--index", "s3://lake/index", "--out", "s3://lake/night"}, onSpark)...)
		if got := verdicts(t, "s3://lake/night"); got != verdicts(t, out) || !strings.Contains(got, "matched") || summary.TasksReused > 0 {
			t.Errorf("the verdicts differ from the local ones, or %d tasks count as reused", summary.TasksReused)
		}
		output(t, command("index", "check", "s3://lake/index"))
	})
}

func TestCancelledSparkJobLeavesNoProcess(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"interrupt": syscall.SIGINT, "kill": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			// These features are slow enough for the task to be running still.
			cmd, mark, executor := startOnSpark(t, nil, pages, "--out", t.TempDir(), "--features", "chars", "--sketch", "minhash", "--selector", "rabin")
			check(cmd.Process.Signal(signal))
			_ = cmd.Wait()
			if executor == 0 || signal == syscall.SIGINT && cmd.ProcessState.ExitCode() != 130 {
				t.Errorf("executor %d, %v", executor, cmd.ProcessState)
			}
			waitFor(t, "all its processes to end", func() bool { return len(family(mark)) == 0 })
		})
	}
}

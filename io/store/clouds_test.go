//go:build integration

package store

import (
	"bytes"
	"encoding/base64"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	_ "github.com/batchdedup/batchdedup/io/store/clouds"
)

// startEmulator runs a server on a free port of loopback, which replaces PORT in its arguments.
func startEmulator(t *testing.T, command string) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	address = listener.Addr().String()
	must(0, listener.Close())
	words := strings.Fields(strings.ReplaceAll(command, "PORT", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)))
	server := exec.Command(words[0], words[1:]...)
	server.Dir = t.TempDir()
	must(0, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for range 600 {
		if connection, err := net.Dial("tcp", address); err == nil {
			must(0, connection.Close())
			return address
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Fatalf("%s did not start", words[0])
	return ""
}

func TestGoogleAndAzure(t *testing.T) {
	gcs := startEmulator(t, "fake-gcs-server -scheme http -backend memory -host 127.0.0.1 -port PORT -public-host 127.0.0.1:PORT")
	t.Setenv("STORAGE_EMULATOR_HOST", gcs)
	must(0, must(http.Post("http://"+gcs+"/storage/v1/b", "application/json", strings.NewReader(`{"name":"lake"}`))).Body.Close()) //nolint:bodyclose // it is

	key := base64.StdEncoding.EncodeToString([]byte("test"))
	t.Setenv("AZURITE_ACCOUNTS", "test:"+key)
	azure := startEmulator(t, "azurite-blob --blobHost 127.0.0.1 --blobPort PORT --silent --disableTelemetry --skipApiVersionCheck")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING",
		"DefaultEndpointsProtocol=http;AccountName=test;AccountKey="+key+";BlobEndpoint=http://"+azure+"/test")
	must(must(container.NewClientFromConnectionString(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), "lake", nil)).Create(t.Context(), nil))

	emulated = map[string]string{"gs": "gs://lake", "az": "az://lake", "abfss": "abfss://lake@test.dfs.core.windows.net"}
	t.Cleanup(func() { clear(emulated) })
	t.Run("files", TestFilesAppearWholeOrNotAtAll)
	t.Run("ranges", TestReadAtEndsAsAReaderAtDoes)
	t.Run("names", TestListMoveRemove)
	t.Run("lock", TestLockKeepsOthersOff)
	t.Run("swap", TestSwapNeedsTheCurrentVersion)
	t.Run("race", TestRacingSwapsLoseNoUpdate)
	t.Run("nights", testNights)
}

// testNights runs two nights with input, work, result and index in each bucket, and expects a folder's deletes.
func testNights(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "batchdedup")
	run := func(program string, args ...string) {
		if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
	}
	run("go", "build", "-o", binary, "../../cmd/batchdedup")
	deletesAfterTwoNights := func(root string) []byte {
		s := must(Open(t.Context(), root))
		for _, day := range []string{"monday", "tuesday"} {
			input := day + "-pages/pages.jsonl"
			must(0, WriteFile(t.Context(), s, input, must(os.ReadFile("../../testdata/"+day+".jsonl"))))
			run(binary, "run", s.URL(day+"-pages"), "--index", s.URL("index"), "--work", s.URL("work"), "--out", s.URL(day))
		}
		run(binary, "index", "check", s.URL("index"))
		run(binary, "export", s.URL("tuesday"), "--to", "ids", "--out", s.URL("deletes.txt"))
		return must(ReadFile(t.Context(), s, "deletes.txt"))
	}
	want := deletesAfterTwoNights(t.TempDir())
	for name, bucket := range emulated {
		if got := deletesAfterTwoNights(Join(bucket, name)); len(got) == 0 || !bytes.Equal(got, want) {
			t.Errorf("%s gave %s, and a folder %s", name, got, want)
		}
	}
}

package input_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// largeTexts returns about 3 MB, with one text that is larger than a buffer and than a part.
func largeTexts() (texts []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		var text []byte
		for range map[bool]int{false: random.IntN(400), true: 130_000}[i == 700] {
			text = fmt.Appendf(text, "w%d ", random.IntN(9000))
		}
		texts = append(texts, string(text))
	}
	return texts
}

// largeFiles returns the records of a file of each format, some of them bad and some no rows.
func largeFiles() map[string][]string {
	files := map[string][]string{"a.csv": {"Title\r\nid,text\r\n"}, "a.tsv": {"id\ttext\n"}, "a.arc": {"filedesc://a 0 20240102030405 text/plain 0\n\n"}}
	for i, text := range largeTexts() {
		add := func(name, usual, rare string) {
			if i%97 == 96 {
				usual = rare
			}
			files[name] = append(files[name], usual)
		}
		add("a.jsonl", fmt.Sprintf(`{"id":%d,"text":"\"%s"}`+"\n", i, text), "\n{\n")
		add("a.csv", fmt.Sprintf("%d,\"%s\n\"\"\n1,2\"\r\n", i, text), "\r\n1,2,3\r\nid,text\r\n")
		add("a.tsv", fmt.Sprintf("%d\t%s\n", i, text), "1\t\"never closed\n")
		add("a.warc", response("200 OK\r\nContent-Type: text/html", text), record("request", "", record("resource", "text/plain", "inside")))
		add("a.arc", fmt.Sprintf("http://a/%d 0 20240102030405 text/html %d\nHTTP/1.0 200\n\n%s\n", i, len(text)+14, text), "\n")
	}
	return files
}

// packers are the ways to compress a file. Those with a command are left out where that is not installed.
func packers() map[string]func(records []string) string {
	all := map[string]func([]string) string{
		"gzip by record": func(records []string) string {
			var file []byte
			for some := range slices.Chunk(records, 20) {
				file = append(file, gzipped(strings.Join(some, ""))...)
			}
			return string(file)
		},
	}
	const python = "python3 -c __import__('sys').stdout.buffer.write(__import__('gzip').compress(open(0,'rb').read(),1))"
	for _, command := range []string{"gzip -1", "pigz -1", "zstd", "zstd -T0", "pzstd -c", python} {
		words := strings.Fields(command)
		if _, err := exec.LookPath(words[0]); err == nil {
			all[command[:min(len(command), 8)]] = func(records []string) string {
				cmd := exec.Command(words[0], words[1:]...)
				cmd.Stdin = strings.NewReader(strings.Join(records, ""))
				return string(must(cmd.Output()))
			}
		}
	}
	return all
}

func cutFor(t *testing.T, location string, workers int) ([]corpus.Split, []corpus.Column) {
	t.Helper()
	files := []corpus.File{fileAt(location)}
	survey := must(input.NewSurvey(t.Context(), files))
	cut := input.Cut{Target: func(int64) int64 { return 1 << 20 }, Workers: workers, Relayed: 600 << 10}
	return must(survey.Splits(t.Context(), files, survey.Columns, cut)), survey.Columns
}

// readRelayed reads splits all at once, and gives the rows of each, how many it says come before, and the first error.
func readRelayed(ctx context.Context, splits []corpus.Split, columns []corpus.Column, memory int64) ([][]string, []int64, error) {
	rows, before, errs := make([][]string, len(splits)), make([]int64, len(splits)), make([]error, len(splits))
	var running sync.WaitGroup
	var from chan any
	for i, split := range splits {
		to := make(chan any, 1)
		limit := corpus.Limits{Memory: memory, Document: 1 << 20, Relay: &corpus.Relay{From: from, To: to, Processors: 4}}
		from = to
		running.Go(func() {
			defer close(to)
			errs[i] = input.Read(ctx, split, columns, limit, func(row *corpus.Row) error {
				rows[i] = append(rows[i], show(row))
				return nil
			})
			before[i] = limit.Relay.RowsBefore
		})
	}
	running.Wait()
	return rows, before, cmp.Or(errs...)
}

func TestRelayedPartsHaveTheRowsOfTheWholeFile(t *testing.T) {
	files := largeFiles()
	check := func(name, content string) {
		location := write(t, t.TempDir(), name, content)
		want := must(read(location, roomy))
		splits, columns := cutFor(t, location, 2)
		if len(splits) < 4 || !splits[0].Relayed {
			t.Fatalf("%s has %d splits", name, len(splits))
		}
		rows, before, err := readRelayed(t.Context(), splits, columns, roomy.Memory)
		if err != nil || !slices.Equal(slices.Concat(rows...), want) {
			t.Fatalf("%s has %d rows of %d, or others, and %v", name, len(slices.Concat(rows...)), len(want), err)
		}
		for i := range splits {
			if before[i] != int64(len(slices.Concat(rows[:i]...))) {
				t.Errorf("%s: part %d counts %d rows before it", name, i, before[i])
			}
		}
		// A resumed job leaves parts out, and may have too little memory to hold one.
		long := corpus.Split{Relayed: true, Parts: []corpus.Part{splits[len(splits)-1].Parts[0]}}
		long.Parts[0].Start = splits[3].Parts[0].Start
		some, _, err := readRelayed(t.Context(), []corpus.Split{splits[1], long}, columns, 4<<20)
		if err != nil || !slices.Equal(some[0], rows[1]) || !slices.Equal(some[1], slices.Concat(rows[3:]...)) {
			t.Errorf("%s has other rows if parts are left out, and %v", name, err)
		}
	}
	for name, records := range files {
		check(name+".gz", gzipped(strings.Join(records, "")))
	}
	check("a.warc", strings.Join(files["a.warc"], ""))
	for how, pack := range packers() {
		check(how+".jsonl.gz", pack(files["a.jsonl"]))
		check(how+".warc.gz", pack(files["a.warc"]))
	}
}

func TestDamageIsReportedAlikeWhenRelayed(t *testing.T) {
	files := largeFiles()
	for _, name := range []string{"a.jsonl", "a.csv", "a.warc"} {
		content := strings.Join(slices.Repeat(files[name], 2), "")
		packed, frame := gzipped(content), zstded(content)
		damaged := map[string]string{
			"cut": packed[:len(packed)*9/10], "checksum": packed[:len(packed)-8] + "12345678", "garbage after": packed + "garbage garbage",
			"cut frame": frame[:len(frame)*9/10], "frame's checksum": frame[:len(frame)-4] + "1234",
		}
		if name == "a.warc" {
			damaged["cut record"] = content[:len(content)-9]
			damaged["cut header"] = content + "WARC/1.1\r\nWARC-Ty"
			damaged["bad header"] = content + "nonsense\r\n" + content
		}
		for how, file := range damaged {
			dir := t.TempDir()
			sound := map[bool]string{true: packed, false: content}[file[0] != 'W']
			splits, columns := cutFor(t, write(t, dir, name, sound), 2) // as planning reads only the start of a large file
			whole := corpus.Part{File: new(fileAt(write(t, dir, name, file))), End: int64(len(file))}
			for i := range splits {
				splits[i].Parts[0].File = whole.File
			}
			_, _, want := readRelayed(t.Context(), []corpus.Split{{Parts: []corpus.Part{whole}}}, columns, roomy.Memory)
			_, _, got := readRelayed(t.Context(), splits, columns, roomy.Memory)
			if wantInputError(t, want, name); got == nil || got.Error() != want.Error() {
				t.Errorf("%s, %s: got %v, want %v", name, how, got, want)
			}
		}
	}
}

func TestOnlyAFileThatOutweighsAWorkersShareIsRelayed(t *testing.T) {
	location := write(t, t.TempDir(), "a.jsonl.gz", gzipped(strings.Join(largeFiles()["a.jsonl"], "")))
	if splits, _ := cutFor(t, location, 1); len(splits) != 1 || splits[0].Relayed {
		t.Errorf("one worker has the splits %v", splits)
	}
}

package input_test

import (
	"os"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/io/input"
)

func FuzzJSONL(f *testing.F) {
	input.CheckFormat(f, "jsonl", "\ufeff"+strings.Repeat(`{"a":"b\n","m":{"k":1},"l":[1,{"x":null}]}`+"\r\n\n", 3)+"{",
		`[{"a":"]"}, {"a":2}, 3]`, "{\n \"a\": 1\n}\n{}", `{"took":1,"hits":{"hits":[{"a":1},{"a":2}]}}`)
}

func FuzzLines(f *testing.F) {
	input.CheckFormat(f, "lines", strings.Repeat("one\r\n\ntwo\n", 9)+"end")
}

func FuzzCSV(f *testing.F) {
	input.CheckFormat(f, "csv", "Title\nid,text\n"+strings.Repeat("1,\"a\n\"\"b\"\r\n\n", 6)+"2", "a\tb\r\"c\"d\te\r")
}

func FuzzWARC(f *testing.F) { input.CheckFormat(f, "warc", crawl()...) }

func FuzzParquet(f *testing.F) {
	type varied struct {
		Coded   string             `parquet:"coded,dict,optional"`
		Delta   string             `parquet:"delta,delta"`
		Count   int64              `parquet:"count,delta"`
		Split   float64            `parquet:"split,split"`
		Flags   []bool             `parquet:"flags,list"`
		Weights map[string]float32 `parquet:"weights"`
	}
	seed := parquetOf([]varied{{"a", "ab", 1, 2, []bool{true, false}, map[string]float32{"k": 1}}, {Delta: "abc"}})
	// The second seed has no page checksums, which would stop most changes at the door.
	input.CheckFormat(f, "parquet", seed, string(must(os.ReadFile("testdata/encodings.parquet"))))
}

func FuzzArrow(f *testing.F) { input.CheckFormat(f, "arrow", arrowOf([]document{{1, "one"}, {2, ""}})) }

package input

import (
	"io"
	"maps"
	"slices"

	"github.com/batchdedup/batchdedup/io/arrowio"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/csvio"
	"github.com/batchdedup/batchdedup/io/fileio"
	"github.com/batchdedup/batchdedup/io/jsonio"
	"github.com/batchdedup/batchdedup/io/lineio"
	"github.com/batchdedup/batchdedup/io/parquetio"
	"github.com/batchdedup/batchdedup/io/warcio"
)

// The values of File.Format, which plans store.
const (
	formatParquet = "parquet"
	formatArrow   = "arrow"
	formatJSONL   = "jsonl"
	formatJSON    = "json"
	formatLines   = "lines"
	formatCSV     = "csv"
	formatWARC    = "warc"
	formatHTML    = "html"
	formatText    = "text"
	formatBytes   = "bytes"
)

// A format is the entry points of one package under io/.
type format struct {
	inspect func(corpus.Source, corpus.Probe) (corpus.Layout, error)
	read    func(src corpus.Source, start, end int64, want []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error
	copy    func(src corpus.Source, w io.Writer, limit corpus.Limits, edits corpus.Editor) error
}

// formatAliases are other names that users know formats by.
var formatAliases = map[string]string{
	"tsv": formatCSV, "ndjson": formatJSONL, "feather": formatArrow, "wet": formatWARC, "wacz": formatWARC, "arc": formatWARC,
}

// Formats gives the names that Format takes.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

var formats = map[string]format{
	formatParquet: {parquetio.Inspect, parquetio.Read, parquetio.Copy},
	formatArrow:   {arrowio.Inspect, arrowio.Read, arrowio.Copy},
	formatJSONL:   {jsonio.Inspect, jsonio.Read, jsonio.Copy},
	formatJSON:    {jsonio.Inspect, jsonio.Read, jsonio.Copy},
	formatLines:   {lineio.Inspect, lineio.Read, lineio.Copy},
	formatCSV:     {csvio.Inspect, csvio.Read, csvio.Copy},
	formatWARC:    {warcio.Inspect, warcio.Read, warcio.Copy},
	formatHTML:    {fileio.Page.Inspect, fileio.Page.Read, fileio.Copy},
	formatText:    {fileio.Text.Inspect, fileio.Text.Read, fileio.Copy},
	formatBytes:   {fileio.Bytes.Inspect, fileio.Bytes.Read, fileio.Copy},
}

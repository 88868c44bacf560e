package input

import (
	"io"
	"maps"
	"slices"
	"strings"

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

// A codec is the entry points of one package under io/.
type codec struct {
	inspect func(corpus.Source, corpus.Probe) (corpus.Layout, error)
	read    func(src corpus.Source, start, end int64, want []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error
	copy    func(src corpus.Source, w io.Writer, limit corpus.Limits, edits corpus.Editor) error
}

// A format is all that the program knows about one kind of input file.
type format struct {
	codec
	aliases    string // the other names that --format takes, with spaces between them
	extensions string // likewise
	magic      string // what such a file starts with, likewise
	traits     trait
}

// A trait is something that holds for the files of some formats.
type trait int

const (
	tabular     trait = 1 << iota // the file is a table of records, each with several fields
	ownColumns                    // its writer chose the columns, so the text must be found among them, and a copy may gain more
	oneDocument                   // the whole file is one document
	editable                      // a copy can have passages cut from its text
	anyCase                       // the names of its columns match in any letter case
	incidental                    // such tables also lie in sites and beside data sets, so one does not decide what a folder holds
	anyContent                    // every file can be read in this format, even a README
	plainText                     // the file is text, and does not say in which encoding

	dataTable = tabular | ownColumns | editable
)

var jsonCodec = codec{jsonio.Inspect, jsonio.Read, jsonio.Copy}

var formats = map[string]format{
	formatParquet: {codec{parquetio.Inspect, parquetio.Read, parquetio.Copy}, "", ".parquet .parq .pq", "PAR1", dataTable},
	formatArrow:   {codec{arrowio.Inspect, arrowio.Read, arrowio.Copy}, "feather", ".arrow .arrows .feather .ipc", "ARROW1", dataTable},
	formatJSONL:   {jsonCodec, "ndjson", ".jsonl .ndjson .jsonlines .json", "", dataTable | plainText},
	formatJSON:    {jsonCodec, "", "", "", dataTable | plainText},
	formatCSV:     {codec{csvio.Inspect, csvio.Read, csvio.Copy}, "tsv", ".csv .tsv .tab", "", dataTable | anyCase | incidental | plainText},
	formatWARC:    {codec{warcio.Inspect, warcio.Read, warcio.Copy}, "wet wacz arc", ".warc .wet .wacz .arc", "WARC/ filedesc:", tabular},
	formatLines:   {codec{lineio.Inspect, lineio.Read, lineio.Copy}, "", "", "", editable | plainText},
	formatHTML:    {fileCodec(fileio.Page), "", ".html .htm .xhtml", "", oneDocument | plainText},
	formatText:    {fileCodec(fileio.Text), "", ".txt .text .md .rst", "", oneDocument | editable | anyContent | plainText},
	formatBytes:   {fileCodec(fileio.Bytes), "", "", "", oneDocument | anyContent},
}

func fileCodec(kind fileio.Kind) codec { return codec{kind.Inspect, kind.Read, fileio.Copy} }

// Formats gives the names that Format takes.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// is reports whether the named format has the trait.
func is(name string, t trait) bool { return formats[name].traits&t != 0 }

// formatsBy indexes the names of the formats by the words in one of their fields.
func formatsBy(field func(format) string) map[string]string {
	names := map[string]string{}
	for name, f := range formats {
		for word := range strings.FieldsSeq(field(f)) {
			names[word] = name
		}
	}
	return names
}

var (
	formatByAlias     = formatsBy(func(f format) string { return f.aliases })
	formatByExtension = formatsBy(func(f format) string { return f.extensions })
	formatByMagic     = formatsBy(func(f format) string { return f.magic })
)

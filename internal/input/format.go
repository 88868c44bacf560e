package input

import (
	"github.com/batchdedup/batchdedup/internal/corpus"
	"github.com/batchdedup/batchdedup/io/parquetio"
)

// A format is the entry points of one package under io/.
type format struct {
	inspect func(corpus.Source, corpus.Probe) (corpus.Layout, error)
	read    func(src corpus.Source, start, end int64, columns []corpus.Column, limit corpus.Limits, each func(*corpus.Row) error) error
}

var formats = map[string]format{
	"parquet": {parquetio.Inspect, parquetio.Read},
}

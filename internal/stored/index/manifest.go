package index

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

// A Manifest is the state of an index.
type Manifest struct {
	Format     int    `json:"format"`
	Name       string `json:"name"`                 // random, and new with every commit
	Generation int    `json:"generation,omitempty"` // grows with every commit
	Nights     int    `json:"nights"`               // how many have been committed

	// Settings holds the flags that the index was made with, as summary.json does.
	Settings json.RawMessage `json:"settings"`
	ID       corpus.Column   `json:"id"`
	Carry    []corpus.Column `json:"carry"`
	Of       corpus.Type     `json:"duplicate_of"` // wide enough for the ids in the indexes of --against too
	Keep     []corpus.Column `json:"keep"`

	Next    int64     `json:"next"`    // no document has had this position, or a later one
	Live    int64     `json:"live"`    // documents
	Dropped int64     `json:"dropped"` // of those
	Date    time.Time `json:"date"`    // the latest on which any was seen

	Segments    []task.Files `json:"segments"` // the latest first
	Boilerplate task.Pairs   `json:"boilerplate,omitempty"`
	Last        LastNight    `json:"last"`

	CountsScopes bool      `json:"counts_scopes,omitempty"` // the table of scopes is whole
	HistoryAfter time.Time `json:"history_after,omitzero"`  // the date of the last night that format 1 recorded

	Log     []Night      `json:"log,omitempty"`     // the nights that the history covers, the last one too
	Retired []Retirement `json:"retired,omitempty"` // the oldest first

	// EarlyFlags holds the settings that were given while the index had no documents, without any defaults.
	EarlyFlags json.RawMessage `json:"early_flags,omitempty"`

	// Later nights inherit these flags.
	Status       string   `json:"status,omitempty"`
	ProtectWhere []string `json:"protect_where,omitempty"`
	HasUsualText bool     `json:"has_usual_text,omitempty"` // no night has had --text

	Walls []uint64 `json:"walls,omitempty"` // the XXH3-64 of the texts of the latest walls

	Follows *Following `json:"follows,omitempty"` // nil unless the documents are the rows of a table

	// Version is that of the file that the manifest was loaded from.
	Version store.Version `json:"-"`
}

// A Following says which version of a table an index holds the rows of.
type Following struct {
	Seen    SeenTable  `json:"seen"`
	Before  *SeenTable `json:"before,omitempty"`   // what the last night started from; nil if it read the table whole
	ByPlace bool       `json:"by_place,omitempty"` // see Place; format 2 knew a table's rows by their ids
}

// A SeenTable is a version of a table, as a night read it.
type SeenTable struct {
	Table corpus.Table `json:"table"`
	Files string       `json:"files"`           // a digest of its list of files
	Flags string       `json:"flags"`           // and of the flags whose change calls for every row again
	Lists string       `json:"lists,omitempty"` // and of the latest lists of protected ids, if there have been any
}

// A Night is one entry in the log of an index.
type Night struct {
	Number  int       `json:"number,omitempty"`
	Job     string    `json:"job,omitempty"` // as in its summary
	Out     string    `json:"out,omitempty"` // where its result went
	Base    int64     `json:"base"`          // Next, as it was before; later positions are new
	Date    time.Time `json:"date"`
	Undated bool      `json:"undated,omitempty"` // Date is only when it ran, as --date gave none
	Rebuild bool      `json:"rebuild,omitempty"` // it had new settings in place of input
	Counts  Counts    `json:"counts"`
	Live    int64     `json:"live,omitempty"` // as the manifest had them afterwards
	Dropped int64     `json:"dropped,omitempty"`
}

// A LastNight is what must be known of the last night to recognise it, and to give its result again.
type LastNight struct {
	Night
	Undoes  int          `json:"undoes,omitempty"` // this is no night, but the rollback of the night with that number
	Digest  string       `json:"digest"`
	Changes task.Records `json:"changes,omitempty"`
}

// Counts say what a night did.
type Counts struct {
	Added     int64 `json:"added"`
	Edited    int64 `json:"edited"`
	Unchanged int64 `json:"unchanged"`
	Removed   int64 `json:"removed"`
	Changes   int64 `json:"changes"`           // rows of the folder changes
	Restored  int64 `json:"restored"`          // documents that the work list asks to feed again
	Waiting   int64 `json:"waiting,omitempty"` // those of them that an earlier night has brought back
}

// IsEmpty reports whether the index has never had a document, and so has no settings yet.
func (m *Manifest) IsEmpty() bool { return m.Next == 0 }

// MostKept returns the most documents that the index is known to have kept at one time.
func (m *Manifest) MostKept() int64 {
	most := m.Live - m.Dropped
	for _, night := range m.Log {
		most = max(most, night.Live-night.Dropped)
	}
	return most
}

// Records returns all runs of a table, the latest first.
func (m *Manifest) Records(table task.RecordFile) task.Records {
	return runsOf(m.Segments, string(table))
}

// Pairs returns all runs of a table, the latest first.
func (m *Manifest) Pairs(table task.PairFile) task.Pairs { return runsOf(m.Segments, string(table)) }

func runsOf(segments []task.Files, table string) (runs []shuffle.Run) {
	for _, segment := range segments {
		runs = append(runs, segment[table]...)
	}
	return runs
}

// all returns every run that the index reads.
func (m *Manifest) all() []shuffle.Run {
	runs := slices.Concat[[]shuffle.Run](m.Boilerplate, m.Last.Changes)
	for _, segment := range m.Segments {
		for _, table := range segment {
			runs = append(runs, table...)
		}
	}
	return runs
}

// Bytes returns the size of the index's files, without those that are retired.
func (m *Manifest) Bytes() int64 { return task.Stored(m.all()) }

// KnownNights returns the log, the earliest night first. An index of format 1 knows only its last night.
func (m *Manifest) KnownNights() []Night {
	if m.Format > 1 {
		return m.Log
	}
	last := m.Last.Night
	last.Live = m.Live
	last.Dropped = m.Dropped
	return []Night{last}
}

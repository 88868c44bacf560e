package mapper

import (
	"cmp"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// Rows is the catalogue of the whole input.
type Rows struct {
	Counts
	Splits    []Split
	InFile    map[string]int64 // rows, by path
	IDs       task.Records     // hash of id: mention
	Protected task.Pairs       // (row's number, 0) of those that meet --protect-where
	// Content is a digest of a night's rows, which does not depend on how they were split.
	Content uint64

	names   task.Records // see ProtectPlaces
	digests task.Pairs   // in place of the IDs, if those need only be counted
}

// A Split is the catalogue of one split.
type Split struct {
	plan.Origin
	Rows  int64
	Table task.Stream // see ReadTable
}

// Counts describe some rows.
type Counts struct {
	Documents     int64  `json:"documents,omitempty"`
	Bytes         int64  `json:"bytes,omitempty"` // of the compared columns
	Bad           int64  `json:"bad,omitempty"`
	FirstBad      string `json:"first_bad,omitempty"`
	InvalidUTF8   int64  `json:"invalid_utf8,omitempty"`
	NullIDs       int64  `json:"null_ids,omitempty"`
	Digested      int64  `json:"digested,omitempty"`       // ids
	BadIDs        int64  `json:"bad_ids,omitempty"`        // bad records of which not even the id can be read
	ProtectedRows int64  `json:"protected_rows,omitempty"` // by --protect-where
	Unread        int64  `json:"unread,omitempty"`         // bytes that a sample has left out
}

func (c *Counts) add(more Counts) {
	c.Documents += more.Documents
	c.Bytes += more.Bytes
	c.Bad += more.Bad
	c.FirstBad = cmp.Or(c.FirstBad, more.FirstBad)
	c.InvalidUTF8 += more.InvalidUTF8
	c.NullIDs += more.NullIDs
	c.Digested += more.Digested
	c.BadIDs += more.BadIDs
	c.ProtectedRows += more.ProtectedRows
	c.Unread += more.Unread
}

func (c *Counts) addBad(cause error) {
	c.Bad++
	if c.FirstBad == "" {
		c.FirstBad = cause.Error()
	}
}

// Space returns the space of the rows' numbers.
func (r *Rows) Space() task.Space { return plan.BySplit(len(r.Splits)) }

// Origins returns that of each split.
func (r *Rows) Origins() []plan.Origin {
	origins := make([]plan.Origin, len(r.Splits))
	for i, split := range r.Splits {
		origins[i] = split.Origin
	}
	return origins
}

// numberRows places each split in the whole input, now that all have been counted.
func numberRows(in *plan.Inputs, read task.Result[Note]) *Rows {
	rows := &Rows{
		InFile: map[string]int64{}, IDs: read.Records(idsFile), Protected: read.Pairs(protectedFile),
		digests: read.Pairs(digestsFile), names: read.Records(namesFile),
	}
	for i, note := range read.Notes {
		parts := in.Splits[i].Parts
		split := Split{Origin: plan.Origin{Position: rows.Documents}, Rows: note.Documents, Table: read.Of(i, i+1).Stream(tableFile)}
		if len(parts) > 0 {
			split.File = parts[0].File.Name
			split.Row = rows.InFile[parts[0].File.Path]
		}
		for p, n := range note.Rows {
			rows.InFile[parts[p].File.Path] += n
		}
		rows.Splits = append(rows.Splits, split)
		rows.Content = rows.Content*power(contentBase, note.Documents) + note.Content
		rows.add(note.Counts)
	}
	return rows
}

// contentBase makes Content a polynomial hash of the rows.
const contentBase = 0x9e3779b97f4a7c15

func power(base uint64, n int64) uint64 {
	product := uint64(1)
	for ; n > 0; n /= 2 {
		if n%2 == 1 {
			product *= base
		}
		base *= base
	}
	return product
}

func (r *Rows) checkBad(allowed float64) error {
	if float64(r.Bad) > allowed*float64(r.Documents) {
		return corpus.BadInputf("%d of %d records are unreadable, more than --skip-bad %v allows; the first is %s",
			r.Bad, r.Documents, allowed, r.FirstBad)
	}
	return nil
}

package table

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A Removal is rows to take out of a table in one commit.
type Removal struct {
	Table corpus.Table
	// Files are all that the verdicts rest on. Each must still be in the table, with the same live rows.
	Files []corpus.File
	// Rows has the rows that go, numbered among their file's live rows, by the index of that file.
	Rows   map[int]*roaring64.Bitmap
	Limits corpus.Limits
	DryRun bool
}

// ID names the removal in the table's log, so that it is known for done when it is asked for again.
func (r Removal) ID() string {
	digest := sha256.New()
	fmt.Fprintln(digest, r.Table.Version)
	for i, file := range r.Files {
		if rows := r.Rows[i]; rows != nil {
			fmt.Fprintln(digest, file.Path, rows.GetCardinality())
			for row := rows.Iterator(); row.HasNext(); {
				fmt.Fprintln(digest, row.Next())
			}
		}
	}
	return fmt.Sprintf("batchdedup-%x", digest.Sum(nil)[:16])
}

// An Outcome says what came of a Removal.
type Outcome string

// The outcomes.
const (
	Committed      Outcome = "committed"
	WouldCommit    Outcome = "dry_run"
	AlreadyApplied Outcome = "already_applied"
	NothingToDo    Outcome = "nothing_to_remove"
)

// A Commit is the outcome of a Removal, and the table's version after it.
type Commit struct {
	Outcome Outcome
	Version int64
}

// CommitAttempts is how often a commit is tried while other writers, whose changes do no harm, get there first.
const CommitAttempts = 5

// ErrBusy reports that every attempt lost to another writer.
var ErrBusy = errors.New("other writers kept committing first, so the table is as they left it: try again")

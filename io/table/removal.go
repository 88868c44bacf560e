package table

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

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
	// KeepsPlaces has each file that is written again name its origin, for an index that follows the table.
	KeepsPlaces bool
}

// Count gives the number of rows that go.
func (r Removal) Count() (rows int64) {
	for _, ofFile := range r.Rows {
		rows += int64(ofFile.GetCardinality())
	}
	return rows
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

// ErrLost reports an attempt at a commit that has not been made, but may well be at the next attempt.
var ErrLost = errors.New("the commit met another")

// Attempt calls try until it gives something other than ErrLost, five times at most.
func Attempt(ctx context.Context, try func() (Commit, error)) (Commit, error) {
	for attempt := range 5 {
		if commit, err := try(); !errors.Is(err, ErrLost) {
			return commit, err
		}
		select {
		case <-ctx.Done():
			return Commit{}, ctx.Err()
		case <-time.After(rand.N(50 * time.Millisecond << attempt)):
		}
	}
	return Commit{}, ErrBusy
}

// InDoubt explains the failure of a commit that was sent, and that the table's log does not show.
func InDoubt(err error) error {
	return fmt.Errorf("the commit may or may not have been made, so apply again: %w", err)
}

// ErrBusy reports that every attempt lost to another writer.
var ErrBusy = errors.New("each attempt at a commit met another commit: apply again")

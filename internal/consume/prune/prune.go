// Package prune takes the rows that a result or an index drops out of the table that they were read from.
package prune

import (
	"context"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
	"github.com/batchdedup/batchdedup/io/table/delta"
	"github.com/batchdedup/batchdedup/io/table/iceberg"
)

// A Summary says what Apply did.
type Summary struct {
	Outcome     table.Outcome `json:"outcome"`
	Table       string        `json:"table"`
	ReadVersion int64         `json:"read_version"`
	Version     int64         `json:"version"` // the table's now
	Rows        int64         `json:"rows"`
	Files       int           `json:"files"` // that hold those rows
}

// A Mode says whether Apply commits.
type Mode int

// The modes.
const (
	Commit Mode = iota
	DryRun
)

// Apply removes from its table, in one commit, the rows that the result or the index in a folder drops.
func Apply(ctx context.Context, from string, mode Mode) (*Summary, error) {
	v, err := open(ctx, from)
	if err != nil {
		return nil, err
	}
	defer v.close()
	removal, err := v.removal(ctx)
	if err != nil {
		return nil, err
	}
	if !removal.Table.HasLog() { // the table was empty, so it had no file to be known by
		return &Summary{Outcome: table.NothingToDo}, nil
	}
	removal.DryRun = mode == DryRun
	removal.Limits = corpus.ProcessLimits()
	remove := delta.Remove
	if removal.Table.Format == corpus.Iceberg {
		remove = iceberg.Remove
	}
	commit, err := remove(ctx, removal)
	return &Summary{
		Outcome: commit.Outcome, Table: removal.Table.Name, ReadVersion: removal.Table.Version, Version: commit.Version,
		Rows: removal.Count(), Files: len(removal.Rows),
	}, err
}

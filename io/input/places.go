package input

// These functions give sets of positions in the origin of a table's file: see package table.

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
)

// GoneRows gives the rows that a file no longer has.
func GoneRows(ctx context.Context, file corpus.File) (*roaring64.Bitmap, error) {
	definition, err := definitionOf(ctx, file.Table)
	if err != nil {
		return nil, err
	}
	return table.Gone(ctx, definition, file, corpus.ProcessLimits())
}

// LiveRows gives the rows that a file has.
func LiveRows(ctx context.Context, file corpus.File) (*roaring64.Bitmap, error) {
	definition, err := definitionOf(ctx, file.Table)
	if err != nil {
		return nil, err
	}
	return table.Live(ctx, definition, file, corpus.ProcessLimits())
}

// OriginPositions gives what turns the Position of each row that is read from a file into that in its origin.
func OriginPositions(ctx context.Context, file corpus.File) (*table.Skipper, error) {
	definition, err := definitionOf(ctx, file.Table)
	if err != nil {
		return nil, err
	}
	leftOut, err := definition.LeftOut(ctx, file, corpus.ProcessLimits())
	if err != nil {
		return nil, err
	}
	return table.NewSkipper(leftOut), nil
}

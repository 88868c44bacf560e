package input

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/corpus"
)

func (l *lister) formatOfNamed(context.Context, corpus.File) (string, error) { return "parquet", nil }

func (l *lister) choose(_ context.Context, _ string, files []corpus.File) ([]corpus.File, error) {
	for i := range files {
		files[i].Format = "parquet"
	}
	return files, nil
}

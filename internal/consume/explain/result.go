package explain

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
)

// mostRows bounds how many rows of one id are shown.
const mostRows = 100

func inResult(ctx context.Context, s store.Store, id string) (*Explanation, error) {
	folder := result.Folder{Store: s}
	var summary result.Summary
	sources, err := folder.ReadSources(ctx, &summary)
	if err != nil {
		return nil, err
	}
	x, err := inTables(ctx, folder, &summary, id)
	if err == nil && summary.Settings.Kind().IsVector {
		x.Words = textOfRow(ctx, sources, &x.Document)
		if x.Keeper != nil {
			x.Keeper.Words = textOfRow(ctx, sources, x.Keeper)
		}
	}
	return x, err
}

// textOfRow returns the start of the text beside a document's vector, since a cosine alone tells a person little.
// It is empty if the input has no text, or has changed.
func textOfRow(ctx context.Context, sources *result.Sources, d *Document) string {
	at := slices.IndexFunc(sources.Files, func(file result.Source) bool { return file.Name == d.File })
	columns := sources.Text[:len(sources.Text)-1] // the last is the vector
	if at < 0 || len(columns) == 0 {
		return ""
	}
	var text []byte
	_ = input.ReadRow(ctx, *sources.Files[at].File, d.Row, columns, func(row *corpus.Row) {
		for _, v := range row.Values {
			text = append(v.AppendText(text), ' ')
		}
	})
	return excerptOf(bytes.TrimSpace(text))
}

func inTables(ctx context.Context, folder result.Folder, summary *result.Summary, id string) (*Explanation, error) {
	rows, err := rowsOf(ctx, folder, id)
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0 && summary.Index != nil:
		return nil, corpus.BadInputf("this night says nothing of %q; ask its index, %s", id, summary.Index.Location)
	case len(rows) == 0:
		return nil, corpus.BadInputf("%s has no id %q", folder.URL(""), id)
	}
	x := &Explanation{Document: rows[0], OtherRows: rows[1:]}
	if x.Status == record.Kept.String() {
		err = folder.ReadSpared(ctx, corpus.ProcessLimits(), func(s *result.Spared) {
			if x.Spared == nil && string(s.ID.AppendText(nil)) == id {
				x.Spared = newSpared(index.JSONID(s.Resembles), s.Similarity, s.Difference)
			}
		})
	}
	x.Reason = x.reason(&summary.Settings)
	if x.Status == record.Removed.String() && summary.Index != nil {
		x.Reason = whyNightRemoved(ctx, summary, id)
	}
	if x.Status != record.Duplicate.String() {
		return x, err
	}
	keepers, err := rowsOf(ctx, folder, textOf(x.DuplicateOf))
	for _, keeper := range keepers {
		if keeper.Keep && keeper.Cluster == x.Cluster {
			x.Keeper = &keeper
		}
	}
	return x, err
}

// whyNightRemoved asks a night's index, which knows the cause unless it has gone or has had the id again since.
func whyNightRemoved(ctx context.Context, night *result.Summary, id string) string {
	r, err := index.Open(ctx, night.Index.Location)
	if err != nil {
		return whyRemoved(nil, index.NoCause)
	}
	defer r.Close()
	_, entry, _ := r.Find(id)
	events, _ := r.History(entry.Position)
	if len(events) == 0 || events[len(events)-1].Night > night.Index.Night || night.Index.DryRun {
		entry.Cause = index.NoCause
	}
	return whyRemoved(r.Manifest, entry.Cause)
}

// rowsOf returns the rows that have an id in a result's clusters or, failing that, in its changes.
func rowsOf(ctx context.Context, folder result.Folder, id string) (rows []Document, _ error) {
	names, err := folder.Files(ctx)
	if err != nil {
		return nil, err
	}
	columns := []string{"id", "file", "row", "cluster_id", "cluster_size", "keep", "duplicate_of", "similarity", "status"}
	var text []byte
	collect := func(values []corpus.Value) error {
		text = values[0].AppendText(text[:0])
		if string(text) == id && len(rows) < mostRows {
			rows = append(rows, documentOf(values))
		}
		return nil
	}
	for _, table := range []string{"clusters/", "changes/"} {
		for _, name := range names {
			if !strings.HasPrefix(name, table) {
				continue
			}
			if err := result.ReadTable(ctx, folder.URL(name), columns, corpus.ProcessLimits(), collect); err != nil {
				return nil, err
			}
		}
		if len(rows) > 0 {
			break
		}
	}
	return rows, nil
}

func documentOf(values []corpus.Value) Document {
	d := Document{ID: index.JSONID(values[0]), File: string(values[1].Bytes), Row: values[2].Int}
	d.Cluster = values[3].Int
	d.ClusterSize = values[4].Int
	d.Verdict = Verdict{Keep: values[5].Int != 0, DuplicateOf: index.JSONID(values[6]), Status: string(values[8].Bytes)}
	if !values[7].IsNull() {
		d.Similarity = new(values[7].Float)
	}
	return d
}

package report

// Some documents of a pair are not in the input, but in an index: those of earlier nights, and those of
// --against. An index has their words, and is read only while it is as the run left it. Without it the page
// only lacks those texts, and says so.

import (
	"context"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/sketch"
)

func (s *study) indexHasText() bool {
	kind := s.inputs.settings.Kind()
	return kind.IsProse || kind.IsVector
}

// readStored fills in the stored documents of the pairs.
func (s *study) readStored(ctx context.Context, pairs []*pair) {
	if !s.indexHasText() {
		return
	}
	if s.Index != nil && !s.Index.DryRun {
		s.readOwnIndex(ctx, s.Index.Night, pairs)
	} else if s.Index != nil {
		s.readOwnIndex(ctx, s.Index.Night-1, pairs)
	}
	for _, other := range s.Options.Against {
		withIndex(ctx, other.Location, other.Nights, func(reader *index.Reader) {
			for _, p := range pairs {
				if p.matched {
					p.storedKeeper = s.closer(p, p.storedKeeper, lookUp(reader, p.keeper.id))
				}
			}
		})
	}
}

func (s *study) readOwnIndex(ctx context.Context, nights int, pairs []*pair) {
	withIndex(ctx, s.Index.Location, nights, func(reader *index.Reader) {
		for _, p := range pairs {
			if p.position == elsewhere {
				p.stored = lookUp(reader, p.id)
			}
			if p.keeper.position == elsewhere && !p.matched {
				p.storedKeeper = lookUp(reader, p.keeper.id)
			}
		}
	})
}

// withIndex calls use if the index can be opened and still has that many nights.
func withIndex(ctx context.Context, location string, nights int, use func(*index.Reader)) {
	reader, err := index.Open(ctx, location)
	if err != nil {
		return
	}
	defer reader.Close()
	if reader.Nights == nights {
		use(reader)
	}
}

func lookUp(reader *index.Reader, id string) *document {
	d, _, _ := reader.Find(id)
	if d == nil || len(d.Features) == 0 {
		return nil
	}
	if kind := reader.Matching.Kind(); kind.IsVector {
		return &document{features: slices.Clone(d.Features), text: strings.ToValidUTF8(string(kind.TextOf(d.Features)), "")}
	}
	return &document{features: slices.Clone(head(sketch.Words(d.Features), maxText))}
}

// closer chooses between the documents that two indexes of --against have under one id.
func (s *study) closer(p *pair, a, b *document) *document {
	own := s.documentsOf(p)[1]
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case own == nil:
		return nil
	}
	score := func(other *document) float64 {
		if s.Settings.Kind().IsVector {
			return sketch.Cosine(other.features, own.features)
		}
		comparison := s.scheme.Compare(other.features, own.features)
		if s.byContainment() {
			return comparison.Containment[0]
		}
		return comparison.Jaccard
	}
	if score(b) > score(a) {
		return b
	}
	return a
}

// documentsOf returns the keeper of a pair and its duplicate. Each is nil if it could not be read.
func (s *study) documentsOf(p *pair) [2]*document {
	documents := [2]*document{p.storedKeeper, p.stored}
	for i, position := range []int64{p.keeper.position, p.position} {
		if position >= 0 {
			documents[i] = s.inputs.documents[position]
		}
	}
	return documents
}

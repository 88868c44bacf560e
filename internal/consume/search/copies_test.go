package search

import (
	"encoding/json"
	"testing"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/sketch"
)

func TestAnEngineMustStillHaveSimilarVectors(t *testing.T) {
	list := new(worklist.List)
	list.Settings = result.Settings{Text: []string{"text"}, Vector: "_source.embedding", Drop: sketch.DropSimilar}
	list.Settings.Config = sketch.Config{Features: sketch.VectorFeatures, Dimension: 2}
	test, err := newCopyTest(list)
	if err != nil {
		t.Fatal(err)
	}
	keeper := json.RawMessage(`{"text": "When do I sow basil?", "embedding": [3, 4]}`)
	for source, want := range map[string]bool{
		`{"text": "The time to plant basil", "embedding": [0.8, 0.6]}`: true,
		`{"text": "When do I sow basil?", "embedding": [4, -3]}`:       false,
		`{"text": "When do I sow basil?", "embedding": [3, 4, 0]}`:     false,
		`{"text": "When do I sow basil?"}`:                             false,
	} {
		if test.passes(json.RawMessage(source), keeper) != want {
			t.Errorf("%s passes: %v", source, !want)
		}
	}
}

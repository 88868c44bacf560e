package saved

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/store"
)

const witnessesFile = "witnesses.json"

// A Witness is a document that stayed in an index from which others were deleted.
// If the engine loses that index, its witnesses show whether its documents have moved to another.
type Witness struct {
	ID      string `json:"id"`
	Routing string `json:"routing,omitempty"`
	Text    uint64 `json:"text"` // the XXH3-64 of its compared features
}

// Witnesses are those of one index.
type Witnesses struct {
	Documents []Witness `json:"documents"`
	WasAlone  bool      `json:"was_alone,omitempty"` // the URL named no other index
}

// Indexes returns the names of the engine's indexes from which the copies came.
func (a *Archive) Indexes() []string {
	names := slices.Sorted(maps.Keys(a.indexes))
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Witnesses reads the witnesses, by the name of the index.
func (a *Archive) Witnesses(ctx context.Context) (witnesses map[string]Witnesses, _ error) {
	name := path.Join(a.engine, witnessesFile)
	data, err := store.ReadFile(ctx, a.store, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &witnesses); err != nil {
		return nil, fmt.Errorf("%s is damaged; remove or restore it: %w", a.store.URL(name), err)
	}
	return witnesses, nil
}

// SetWitnesses replaces all witnesses.
func (a *Archive) SetWitnesses(ctx context.Context, witnesses map[string]Witnesses) error {
	return a.write(ctx, path.Join(a.engine, witnessesFile), task.Encode(witnesses))
}

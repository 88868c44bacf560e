package task

// The driver of a cluster goes through the job from its first stage each time that it is asked for the next.
// So that it fetches each manifest only once, it saves all those of a finished stage in one summary:
//
//	summary = seal, as in sealed.go, of gob(digest of the stage's specs) gob(manifest)...
//
// Gob is several times as fast to decode as JSON. A summary is only a copy, so one that is damaged or
// answers other specs counts as none. Whoever withdraws a manifest removes the summary first.

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/io/store"
)

// A manifest is what a finished task leaves.
type manifest struct {
	Spec    string          `json:"spec"` // digest of what it was asked to do
	Run     string          `json:"run"`
	Start   time.Time       `json:"start"`
	End     time.Time       `json:"end"`
	Outputs Files           `json:"outputs,omitempty"`
	Note    json.RawMessage `json:"note,omitempty"`
}

// loadManifest returns the manifest that answers a spec, or nil.
func (r *Runner) loadManifest(ctx context.Context, spec *storedSpec) (*manifest, error) {
	var done manifest
	switch err := Load(ctx, r.Store, spec.stem()+".done", &done); {
	case errors.Is(err, ErrDamaged), errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || done.Spec != spec.Digest:
		return nil, err
	}
	return &done, nil
}

// loadManifests returns the manifests that answer the specs of one stage, with nil where there is none.
func (r *Runner) loadManifests(ctx context.Context, specs []storedSpec) ([]*manifest, error) {
	isWorthAsking, err := r.likelyFiles(ctx, specs[0].Stage)
	if err != nil {
		return nil, err
	}
	manifests := make([]*manifest, len(specs))
	return manifests, Each(ctx, requests, len(specs), func(ctx context.Context, i int) (err error) {
		if isWorthAsking(specs[i].stem() + ".done") {
			manifests[i], err = r.loadManifest(ctx, &specs[i])
		}
		return err
	})
}

// likelyFiles returns a test for the files that a stage may have. Once its tasks have been handed out, that
// is all of them: most will be there, and a bucket lists only one page of names after another.
func (r *Runner) likelyFiles(ctx context.Context, stage string) (func(name string) bool, error) {
	if r.External {
		if _, err := r.Store.Stat(ctx, pagesFile(stage)); !errors.Is(err, fs.ErrNotExist) {
			return func(string) bool { return true }, err
		}
	}
	entries, err := r.Store.List(ctx, path.Join(Folder, stage))
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Name] = true
	}
	return func(name string) bool { return present[name] }, err
}

func summaryFile(stage string) string { return path.Join(Folder, stage, "summary") }

func (r *Runner) saveSummary(ctx context.Context, stage string, digest xxh3.Uint128, manifests []*manifest) error {
	var body bytes.Buffer
	encoder := gob.NewEncoder(&body)
	err := encoder.Encode(digest)
	for i := 0; i < len(manifests) && err == nil; i++ {
		err = encoder.Encode(manifests[i])
	}
	if err != nil {
		return err
	}
	return store.WriteFile(ctx, r.Store, summaryFile(stage), seal(body.Bytes()))
}

// loadSummary returns the manifests of all tasks of a stage whose specs have the digest, or nil.
func (r *Runner) loadSummary(ctx context.Context, stage string, digest xxh3.Uint128, tasks int) ([]*manifest, error) {
	data, err := store.ReadFile(ctx, r.Store, summaryFile(stage))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	body, isWhole := unseal(data)
	if !isWhole {
		return nil, nil
	}
	decoder := gob.NewDecoder(bytes.NewReader(body))
	var answered xxh3.Uint128
	if err := decoder.Decode(&answered); err != nil || answered != digest {
		return nil, err
	}
	manifests := make([]*manifest, tasks)
	for i := 0; i < tasks && err == nil; i++ {
		err = decoder.Decode(&manifests[i])
	}
	return manifests, err
}

package plan

import (
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// Given holds the flags that no task needs, for the summary and the index. It includes those that a night inherits.
type Given struct {
	Format       string   `json:"format,omitempty"`
	TableVersion *int64   `json:"table_version,omitempty"`
	Catalog      string   `json:"catalog,omitempty"`
	Encoding     string   `json:"encoding,omitempty"`
	Status       string   `json:"status,omitempty"`
	ProtectWhere []string `json:"protect_where,omitempty"`
	HasUsualText bool     `json:"has_usual_text,omitempty"`
	// EarlyFlags is for the manifest's field of that name, if the index has no documents yet.
	EarlyFlags json.RawMessage `json:"early_flags,omitempty"`
	// HasNewConditions is set if the job has a --protect-where that it has not inherited.
	HasNewConditions bool `json:"has_new_conditions,omitempty"`
}

func givenOf(c *Config) Given {
	given := Given{Format: c.Format, Encoding: c.Encoding, TableVersion: c.TableVersion, ProtectWhere: c.ProtectWhere}
	if catalog, err := url.Parse(c.Catalog); err == nil {
		catalog.User = nil // a result is shared more widely than a password
		given.Catalog = catalog.String()
	}
	return given
}

// digestRequest sums up what a job was asked to do: its files, its settings, and the state of what else it reads.
// A retry gives the same digest, so it leaves out the job's own index and what the job may have changed there.
func digestRequest(p *Plan, files []corpus.File) string {
	identity := p.Identity
	identity.Out = ""
	identity.Follows = nil
	identity.Columns = &Columns{Settings: p.Columns.Settings, Status: p.Columns.Status, Protect: p.Columns.Protect}
	if p.Index != nil && !p.DryRun {
		identity.Index = &IndexState{Location: p.Index.Location}
	}
	hash := xxh3.New()
	_, _ = hash.Write(task.Encode([]any{identity, p.Protect, p.Unprotect, p.Deleted, p.MaxDrop, p.MaxChange, p.ForceSnapshot, p.WriteKept}))
	for i := range files {
		_, _ = hash.Write(task.Encode(&files[i]))
	}
	return fmt.Sprintf("%x", hash.Sum128().Bytes())
}

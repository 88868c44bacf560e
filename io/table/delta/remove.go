package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/locate"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table"
)

// Remove takes rows out of a table. The commit is one file, made only if no other writer has made it.
func Remove(ctx context.Context, removal table.Removal) (table.Commit, error) {
	r := &remover{Removal: removal, id: removal.ID(), root: removal.Table.Name, txnID: uuid.NewString()}
	defer r.written.Discard(context.WithoutCancel(ctx))
	return table.Attempt(ctx, func() (table.Commit, error) { return r.attempt(ctx) })
}

type remover struct {
	table.Removal
	id, root string
	txnID    string // tells this process's commit from any other

	written     table.NewFiles
	actions     []action
	preparedFor *snapshot // whose protocol and metadata the actions suit
	hasSent     bool
}

func (r *remover) attempt(ctx context.Context) (table.Commit, error) {
	s, adds, err := r.current(ctx)
	if s == nil {
		return table.Commit{}, err
	}
	switch {
	case err != nil && s.transactions[r.id] && r.hasSent: // an earlier attempt has arrived late
		return table.Commit{Outcome: table.Committed, Version: s.version}, nil
	case err != nil && s.transactions[r.id]:
		return table.Commit{Outcome: table.AlreadyApplied, Version: s.version}, nil
	case err != nil:
		return table.Commit{}, err
	case len(r.Rows) == 0:
		return table.Commit{Outcome: table.NothingToDo, Version: s.version}, nil
	}
	if err := s.checkWritable(); err != nil {
		return table.Commit{}, err
	}
	if r.DryRun {
		return table.Commit{Outcome: table.WouldCommit, Version: s.version}, nil
	}
	was := r.preparedFor
	if was == nil || !reflect.DeepEqual(was.protocol, s.protocol) || !reflect.DeepEqual(was.metadata, s.metadata) {
		r.written.Discard(ctx)
		if err := r.prepare(ctx, s, adds); err != nil {
			return table.Commit{}, err
		}
		r.preparedFor = s
	}
	if err := r.commit(ctx, s); err != nil {
		return table.Commit{}, err
	}
	return table.Commit{Outcome: table.Committed, Version: s.version + 1}, nil
}

// current reads the latest version, and the add actions of the files that lose rows, by their index.
// If that version lacks any of the rows that were read, it comes with an error.
func (r *remover) current(ctx context.Context) (*snapshot, map[int]*fileAction, error) {
	missing := make(map[string]int, len(r.Files))
	for i, file := range r.Files {
		missing[file.Path] = i
	}
	adds := map[int]*fileAction{}
	s, err := replay(ctx, r.root, table.Selection{}, func(location string, add *fileAction) error {
		if i, wasRead := missing[location]; wasRead && r.Files[i].Fingerprint == fingerprint(add) {
			delete(missing, location)
			if r.Rows[i] != nil {
				adds[i] = add
			}
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	if len(missing) > 0 {
		return s, nil, corpus.BadInputf("%s was read at version %d and is at %d: %w", r.root, r.Table.Version, s.version, table.ErrChanged)
	}
	return s, adds, nil
}

func commitPath(root string, version int64) string {
	return store.Join(root, LogFolder, fmt.Sprintf("%020d.json", version))
}

func (r *remover) commit(ctx context.Context, s *snapshot) error {
	now := time.Now().UnixMilli()
	info := commitInfo{
		"timestamp": now, "operation": "DELETE", "engineInfo": "batchdedup", "readVersion": s.version, "isBlindAppend": false,
		"txnId":               r.txnID,
		"operationParameters": map[string]string{"predicate": "[]"},
		"operationMetrics":    map[string]string{"numDeletedRows": fmt.Sprint(r.Count())},
		"userMetadata":        fmt.Sprintf("near-duplicates as of version %d", r.Table.Version),
	}
	if s.has("rowTracking") {
		info["tags"] = map[string]string{"delta.rowTracking.preserved": "true"}
	}
	if s.has("inCommitTimestamp") && s.metadata.enables("delta.enableInCommitTimestamps") {
		previous, err := inCommitTimestamp(ctx, commitPath(r.root, s.version))
		if err != nil {
			return err
		}
		info["inCommitTimestamp"] = max(now, previous+1)
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	first := []action{{CommitInfo: &info}, {Txn: &transaction{AppID: r.id, Version: r.Table.Version, LastUpdated: now}}}
	for _, a := range slices.Concat(first, r.actions) {
		if err := encoder.Encode(a); err != nil {
			return err
		}
	}
	return r.written.Send(func() (bool, error) { return r.send(ctx, commitPath(r.root, s.version+1), lines.Bytes()) })
}

// send writes a commit. If that seems to fail, only another writer's commit in its place proves that it has.
func (r *remover) send(ctx context.Context, location string, commit []byte) (isLost bool, _ error) {
	log, name, err := locate.File(ctx, location)
	if err != nil {
		return true, err
	}
	r.hasSent = true
	if err = log.Swap(ctx, name, commit, ""); err == nil {
		return false, nil
	}
	winner, readErr := store.ReadFile(ctx, log, name)
	switch {
	case readErr == nil && bytes.Contains(winner, []byte(r.txnID)):
		return false, nil
	case readErr == nil:
		return true, table.ErrLost
	case errors.Is(err, store.ErrConflict): // with a write that is still under way, which may be our own
		return false, table.ErrLost
	}
	return false, table.InDoubt(err)
}

func inCommitTimestamp(ctx context.Context, commit string) (millis int64, err error) {
	err = readActions(ctx, commit, func(first *action) error {
		if first.CommitInfo == nil {
			return errors.New("the table has in-commit timestamps, but this commit starts with none")
		}
		number, _ := (*first.CommitInfo)["inCommitTimestamp"].(json.Number)
		if millis, err = number.Int64(); err != nil {
			return fmt.Errorf("inCommitTimestamp: %w", err)
		}
		return errEnough
	})
	return millis, err
}

// Package saved keeps the documents that apply deletes from a search engine, so that they can be put back.
//
// # Format
//
// The folder _saved lies in an index, or in a result that has none. It has a folder for each engine, named after its URL:
//
//	ENGINE/AAAAAA-BBBBBB.jsonl      the documents that apply number A was about to delete in its batch B
//	ENGINE/log/AAAAAA-BBBBBB.jsonl  what was then deleted or put back, for people to read
//	ENGINE/unfinished               the number of an apply that was broken off, which the next one continues
//	ENGINE/witnesses.json           for each index that documents were deleted from, a few that stayed: see [Witness]
//
// A line is a [Header] as JSON, with the document itself as a last member "source". A copy is released once the engine
// is seen to have its document again, and Close then takes its line out. So a copy that is still there means that
// the document is absent because we deleted it, and not because its owner did.
//
// The list of copies is sorted on disk, so memory does not grow with their number.
package saved

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	// Folder is the name of the folder in an index or a result.
	Folder = "_saved"

	lockFile       = "lock"
	unfinishedFile = "unfinished"
	sortMemory     = 8 << 20
	// sourceMember cannot occur inside a header, where the quotes of any text are escaped.
	sourceMember = `,"source":`
	logLifetime  = 365 * 24 * time.Hour
)

var batchName = regexp.MustCompile(`/(log/)?(\d{6,})-(\d{6,})\.jsonl$`)

// An Address names a document in an engine.
type Address struct {
	ID      string `json:"id"`
	Index   string `json:"index,omitempty"`
	Routing string `json:"routing,omitempty"`
}

// A Version names one state of a document. The zero Version is unknown.
type Version struct {
	Number int64 `json:"number"`         // Elasticsearch's _seq_no, or Solr's _version_
	Term   int64 `json:"term,omitempty"` // Elasticsearch's _primary_term
}

// A Header is what is saved beside a document.
type Header struct {
	Address          // as the verdicts name the document
	Held     Address `json:"held"`                     // as the engine had it
	Keeper   string  `json:"keeper,omitempty"`         // the id of the document that it was deleted for
	KeeperAt string  `json:"keeper_version,omitempty"` // and the version which that had
	Version  Version `json:"version,omitzero"`         // in which the job read the document
	Nights   int     `json:"nights,omitempty"`         // how many the index had had by then
}

// A Copy says where a document is saved.
type Copy struct {
	Header
	Size int64

	file   int
	offset int64
}

// An Archive is the saved documents of one engine. It is for one goroutine.
type Archive struct {
	store    store.Store
	engine   string // the name of its folder
	readOnly bool
	unlock   func() error
	shuffler *shuffle.Shuffler

	files    []batchFile
	indexes  map[string]bool     // in which the engine had the copies
	copies   []shuffle.Run       // records that sort by address, the latest copy first
	released *shuffle.PairSorter // (file, offset)

	number, batch int  // of the last file that this apply has written
	isUnfinished  bool // the file unfinished has that number
}

type batchFile struct {
	store.Entry
	number int // of the apply that wrote it
}

// Open opens the archive of an engine, in the index or result at home. Unless it is only read, it is locked until Close,
// and all work on it must use the context that is returned.
func Open(ctx context.Context, home, engineURL string, readOnly bool) (context.Context, *Archive, error) {
	location := store.Join(home, Folder)
	s, err := store.Open(ctx, location)
	if err != nil {
		return nil, nil, err
	}
	a := &Archive{store: s, engine: folderOf(engineURL), readOnly: readOnly, unlock: func() error { return nil }}
	if !readOnly {
		if !store.IsURL(s.URL("")) {
			if err := os.MkdirAll(s.URL(""), 0o700); err != nil {
				return nil, nil, fmt.Errorf("cannot save the documents that are to be deleted: %w", err)
			}
		}
		if ctx, a.unlock, err = s.Lock(ctx, lockFile); err != nil {
			return nil, nil, err
		}
	}
	a.indexes = map[string]bool{}
	a.shuffler = task.Reader(ctx, s)
	a.released = shuffle.NewPairSorter(a.shuffler.Spill(), sortMemory)
	if err := a.load(ctx); err != nil {
		return nil, nil, errors.Join(err, a.shuffler.Close(), a.unlock())
	}
	return ctx, a, nil
}

// folderOf leaves out the scheme, so that an engine may move to HTTPS.
func folderOf(engineURL string) string {
	_, rest, _ := strings.Cut(strings.TrimRight(engineURL, "/"), "://")
	return strings.ReplaceAll(url.QueryEscape(strings.NewReplacer(":", "@", "/", "@").Replace(rest)), "%40", "@")
}

// Location returns the path or URL of the archive's folder.
func (a *Archive) Location() string { return a.store.URL(a.engine) }

// load lists the files, numbers this apply, and sorts the copies.
func (a *Archive) load(ctx context.Context) error {
	entries, err := a.store.List(ctx, a.engine)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		parts := batchName.FindStringSubmatch(entry.Name)
		if parts == nil {
			continue
		}
		number, _ := strconv.Atoi(parts[2])
		batch, _ := strconv.Atoi(parts[3])
		if cmp.Or(number-a.number, batch-a.batch) > 0 {
			a.number, a.batch = number, batch
		}
		if isLog := parts[1] != ""; !isLog {
			a.files = append(a.files, batchFile{entry, number})
		}
	}
	unfinished, err := store.ReadFile(ctx, a.store, path.Join(a.engine, unfinishedFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if a.isUnfinished = string(unfinished) == strconv.Itoa(a.number); !a.isUnfinished {
		a.number, a.batch = a.number+1, 0
	}
	return a.sortCopies(ctx)
}

// Save makes copies of documents, and returns once they are durable.
func (a *Archive) Save(ctx context.Context, headers []Header, sources []json.RawMessage) ([]*Copy, error) {
	if !a.isUnfinished {
		if err := a.write(ctx, path.Join(a.engine, unfinishedFile), []byte(strconv.Itoa(a.number))); err != nil {
			return nil, err
		}
		a.isUnfinished = true
	}
	var lines bytes.Buffer
	copies := make([]*Copy, len(headers))
	for i, header := range headers {
		a.indexes[header.Held.Index] = true
		start := lines.Len()
		lines.Write(bytes.TrimSuffix(task.Encode(header), []byte("}")))
		lines.WriteString(sourceMember)
		if err := json.Compact(&lines, sources[i]); err != nil {
			return nil, fmt.Errorf("cannot save the document %q: %w", header.ID, err)
		}
		lines.WriteString("}\n")
		copies[i] = &Copy{header, int64(lines.Len() - start), len(a.files), int64(start)}
	}
	name := a.nextName("")
	a.files = append(a.files, batchFile{store.Entry{Name: name}, a.number})
	return copies, a.write(ctx, name, lines.Bytes())
}

// Source reads a saved document.
func (a *Archive) Source(ctx context.Context, c *Copy) (json.RawMessage, error) {
	line := make([]byte, c.Size)
	if n, err := a.store.ReadAt(ctx, a.files[c.file].Name, line, c.offset); n < len(line) {
		return nil, err
	}
	var saved struct{ Source json.RawMessage }
	if err := json.Unmarshal(line, &saved); err != nil {
		return nil, fmt.Errorf("the copy of %q in %s is damaged: %w", c.ID, a.store.URL(a.files[c.file].Name), err)
	}
	return saved.Source, nil
}

// Release has Close erase a copy, since the engine has its document.
func (a *Archive) Release(c *Copy) { a.released.Add(uint64(c.file), uint64(c.offset)) }

// Log records that the documents have been "deleted" or "restored".
func (a *Archive) Log(ctx context.Context, action string, headers []Header) error {
	if len(headers) == 0 {
		return nil
	}
	type entry struct {
		Time   time.Time `json:"time"`
		Action string    `json:"action"`
		Address
		Keeper string `json:"keeper,omitempty"`
	}
	now := time.Now().UTC().Truncate(time.Second)
	var lines []byte
	for _, h := range headers {
		lines = append(append(lines, task.Encode(entry{now, action, h.Held, h.Keeper})...), '\n')
	}
	return a.write(ctx, a.nextName("log"), lines)
}

func (a *Archive) nextName(folder string) string {
	a.batch++
	return path.Join(a.engine, folder, fmt.Sprintf("%06d-%06d.jsonl", a.number, a.batch))
}

// write writes a file that only its owner can read. Until then, the mode of the folder above keeps others out.
func (a *Archive) write(ctx context.Context, name string, data []byte) error {
	if err := store.WriteFile(ctx, a.store, name, data); err != nil || store.IsURL(a.store.URL("")) {
		return err
	}
	file := a.store.URL(name)
	return errors.Join(os.Chmod(file, 0o600), os.Chmod(filepath.Dir(file), 0o700))
}

// Close erases the released copies, and unlocks the archive. Unless the apply has finished, the next one continues it.
func (a *Archive) Close(ctx context.Context, finished bool) error {
	var err error
	if !a.readOnly && ctx.Err() == nil {
		err = cmp.Or(a.eraseReleased(ctx), a.removeLeftovers(ctx, finished))
	}
	return errors.Join(err, a.shuffler.Close(), a.unlock())
}

func (a *Archive) eraseReleased(ctx context.Context) error {
	released := a.released.Sorted()
	for file := range released.Keys() {
		offsets := slices.Collect(released.Values())
		name := a.files[file].Name
		lines, err := store.ReadFile(ctx, a.store, name)
		if err != nil {
			return err
		}
		var staying []byte
		var offset uint64
		for line := range bytes.Lines(lines) {
			if _, isReleased := slices.BinarySearch(offsets, offset); !isReleased {
				staying = append(staying, line...)
			}
			offset += uint64(len(line))
		}
		if len(staying) == 0 {
			err = a.store.Remove(ctx, name)
		} else {
			err = a.write(ctx, name, staying)
		}
		if err != nil {
			return err
		}
	}
	return released.Err()
}

// removeLeftovers removes old logs, and the files that a killed apply was writing.
func (a *Archive) removeLeftovers(ctx context.Context, finished bool) error {
	entries, err := a.store.List(ctx, a.engine)
	for _, entry := range entries {
		isOldLog := path.Base(path.Dir(entry.Name)) == "log" && time.Since(entry.Modified) > logLifetime
		if isOldLog || path.Ext(entry.Name) == ".tmp" || finished && path.Base(entry.Name) == unfinishedFile {
			err = cmp.Or(err, a.store.Remove(ctx, entry.Name))
		}
	}
	return err
}

// Size returns the size of all saved documents and logs in the index or result at home.
func Size(ctx context.Context, home string) (size int64, _ error) {
	s, err := store.Open(ctx, store.Join(home, Folder))
	if err != nil {
		return 0, err
	}
	entries, err := s.List(ctx, "")
	if errors.Is(err, fs.ErrPermission) {
		return 0, nil // they are private to the user who runs apply
	}
	for _, entry := range entries {
		size += entry.Size
	}
	return size, err
}

// MayHaveCopies reports whether the index or result at home has saved documents, or a folder of them that cannot be read.
func MayHaveCopies(ctx context.Context, home string) bool {
	s, err := store.Open(ctx, store.Join(home, Folder))
	if err != nil {
		return true
	}
	entries, err := s.List(ctx, "")
	return err != nil || slices.ContainsFunc(entries, func(entry store.Entry) bool {
		parts := batchName.FindStringSubmatch(entry.Name)
		return parts != nil && parts[1] == ""
	})
}

// Erase removes all saved documents and logs, of every engine, from the index or result at home.
func Erase(ctx context.Context, home string) (err error) {
	s, err := store.Open(ctx, store.Join(home, Folder))
	if err != nil {
		return err
	}
	if entries, err := s.List(ctx, ""); err != nil || len(entries) == 0 {
		return err
	}
	ctx, unlock, err := s.Lock(ctx, lockFile)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, unlock()) }()
	return task.RemoveAll(ctx, s, "", func(name string) bool { return name == lockFile })
}

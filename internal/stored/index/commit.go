package index

// A lock in a bucket is a lease, so a writer that is paused for long enough may go on after another has
// taken its place. Nothing here relies on the lock to keep the index whole:
//
//   - The manifest is swapped only if it is still the one that the writer started from.
//   - A file's name holds the generation that its writer hopes to commit. Once that generation has been
//     committed, no other writer can commit the file, so only then is it swept as a leftover.
//   - A file that a commit replaces is retired rather than removed, so that readers can finish.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

const (
	manifestFile  = "manifest"
	publishedFile = "manifest.published"
	// Segments is the folder of all other files.
	Segments = "segments"

	// The starts of the names of the files that each format writes, up to their generation.
	filePrefix        = Segments + "/gen-"
	format1FilePrefix = Segments + "/bd-"

	// UndoNights is how many nights' earlier states are kept.
	UndoNights = 7
	// readerGrace is how long a reader may go on using the index as it opened it.
	readerGrace = 24 * time.Hour
)

// A Retirement lists the files that one commit stopped using.
type Retirement struct {
	At    time.Time `json:"at"`
	Files []string  `json:"files"`
	Bytes int64     `json:"bytes"`
	// Undo names a copy of the manifest from before the commit, if that was a night.
	Undo string `json:"undo,omitempty"`
}

// Load returns the manifest of an index, or nil if there is none.
func Load(ctx context.Context, s store.Store) (*Manifest, error) { return load(ctx, s, manifestFile) }

func load(ctx context.Context, s store.Store, name string) (*Manifest, error) {
	data, version, err := s.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	m := &Manifest{Version: version}
	if err := task.Unseal(s.URL(name), data, m); err != nil {
		return nil, err
	}
	switch m.Format {
	case 1:
		m.Generation = m.Nights + 1 // a compaction has named its files after the next night
		m.Last.Number = m.Nights
		m.HistoryAfter = m.Last.Date
		m.Last.Undated = !m.Last.Date.Equal(m.Last.Date.Truncate(24 * time.Hour))
	case 2, Format:
	default:
		return nil, corpus.BadInputf("the index in %s has format %d, which needs a later release of batchdedup", s.URL(""), m.Format)
	}
	return m, nil
}

// Require is Load for an index that must exist.
func Require(ctx context.Context, s store.Store) (*Manifest, error) {
	m, err := LoadOrNew(ctx, s)
	if err == nil && m.Name == "" {
		return nil, corpus.BadInputf("%s holds no index; make one with: batchdedup run --index", s.URL(""))
	}
	return m, err
}

// LoadOrNew is Load with an empty manifest in place of none. It refuses an index that has lost its manifest.
func LoadOrNew(ctx context.Context, s store.Store) (*Manifest, error) {
	// The copy is written second, so it is looked for first: a first night may be committing just now.
	_, err := s.Stat(ctx, publishedFile)
	hasCopy := err == nil
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if m, err := Load(ctx, s); m != nil || err != nil {
		return m, err
	}
	if hasCopy {
		return nil,
			corpus.BadInputf("the index in %s has lost its manifest; copy %s to %s, or remove the whole folder to start again",
				s.URL(""), s.URL(publishedFile), s.URL(manifestFile))
	}
	entries, err := s.List(ctx, Segments)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		// Files of the first generation alone are those of a first night that never finished.
		generation, ours := generationOf(entry.Name)
		if ours && (generation > 1 || strings.HasPrefix(entry.Name, format1FilePrefix)) {
			return nil, corpus.BadInputf("the index in %s has segments but no manifest; restore that from a backup, "+
				"or remove the whole folder to start again", s.URL(""))
		}
	}
	return &Manifest{Format: Format}, nil
}

// IsFile reports whether a path or URL is that of a file in an index's segments.
func IsFile(location string) bool {
	folder, name := path.Split(strings.ReplaceAll(location, `\`, "/"))
	_, ours := generationOf(path.Join(path.Base(folder), name))
	return ours
}

// FileStem returns the start of the names of the files that one task writes for a generation.
func FileStem(generation, number int) string {
	return fmt.Sprintf("%s%06d-%05d", filePrefix, generation, number)
}

func generationOf(name string) (generation int, ours bool) {
	rest, ours := strings.CutPrefix(name, filePrefix)
	if !ours {
		rest, ours = strings.CutPrefix(name, format1FilePrefix)
	}
	digits, _, _ := strings.Cut(rest, "-")
	generation, err := strconv.Atoi(digits)
	return generation, ours && len(digits) >= 6 && err == nil
}

// Commit replaces the manifest before, as Load gave it, by after. It fills in after's generation and
// retired files, and keeps the state from before a night so that the night can be undone.
func Commit(ctx context.Context, s store.Store, before, after *Manifest) error {
	retirement := retire(before, after)
	after.Retired = slices.Clone(before.Retired)
	if after.Nights < before.Nights {
		after.Retired[before.lastUndo()].Undo = ""
	}
	if after.Nights > before.Nights {
		retirement.Undo = fmt.Sprintf("%s-%s.manifest", FileStem(before.Generation+1, 0), strings.ToLower(after.Name))
		checkpoint := *before
		checkpoint.Retired = nil
		if err := task.Save(ctx, s, retirement.Undo, &checkpoint); err != nil {
			return err
		}
	}
	after.Retired = unexpired(append(after.Retired, retirement), retirement.At)
	return swap(ctx, s, before, after)
}

// lastUndo returns the place among the retirements of the last night's, or -1 if that cannot be undone.
func (m *Manifest) lastUndo() int {
	for i, r := range slices.Backward(m.Retired) {
		if r.Undo != "" {
			return i
		}
	}
	return -1
}

// Undoable returns how many nights can be undone, and the size of the files that are kept for that.
// Older files are kept for a day, since a reader may still use them.
func (m *Manifest) Undoable() (nights int, undoBytes, readerBytes int64) {
	for _, r := range m.Retired {
		if r.Undo != "" {
			nights++
		}
		if nights > 0 {
			undoBytes += r.Bytes
		} else {
			readerBytes += r.Bytes
		}
	}
	return nights, undoBytes, readerBytes
}

// BeforeLastNight returns the manifest that the last night replaced.
func BeforeLastNight(ctx context.Context, s store.Store, m *Manifest) (*Manifest, error) {
	i := m.lastUndo()
	if i < 0 {
		return nil, corpus.BadInputf("the index in %s has no night left to undo: it keeps the last %d, "+
			"but none from before an upgrade or compact --forget-removed", s.URL(""), UndoNights)
	}
	earlier := new(Manifest)
	return earlier, task.Load(ctx, s, m.Retired[i].Undo, earlier)
}

// CommitErasing is Commit with nothing retired, so that Sweep removes all earlier states at once.
func CommitErasing(ctx context.Context, s store.Store, before, after *Manifest) error {
	after.Retired = nil
	return swap(ctx, s, before, after)
}

func swap(ctx context.Context, s store.Store, before, after *Manifest) error {
	after.Format = Format
	after.Generation = before.Generation + 1
	data, err := task.Seal(after)
	if err != nil {
		return err
	}
	err = s.Swap(ctx, manifestFile, data, before.Version)
	if errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("the index in %s was %w meanwhile, and stays as that left it; run this again",
			s.URL(""), store.ErrConflict)
	}
	return err
}

// retire lists the files that before reads and after does not.
func retire(before, after *Manifest) Retirement {
	sizes := fileSizes(before)
	for name := range fileSizes(after) {
		delete(sizes, name)
	}
	r := Retirement{At: time.Now().UTC().Truncate(time.Second), Files: slices.Sorted(maps.Keys(sizes))}
	for _, size := range sizes {
		r.Bytes += size
	}
	return r
}

func fileSizes(m *Manifest) map[string]int64 {
	sizes := map[string]int64{}
	for _, run := range m.all() {
		sizes[run.File] = max(sizes[run.File], run.End)
	}
	return sizes
}

// unexpired drops the oldest retirements, as far as neither undoing a night nor a reader needs them.
func unexpired(retired []Retirement, now time.Time) []Retirement {
	first, nights := len(retired), 0
	for i, r := range slices.Backward(retired) {
		if r.Undo != "" {
			nights++
			if nights > UndoNights {
				retired[i].Undo = ""
			}
		}
		if retired[i].Undo != "" || now.Sub(r.At) < readerGrace {
			first = i
		}
	}
	return slices.DeleteFunc(retired[first:], func(r Retirement) bool { return r.Undo == "" && len(r.Files) == 0 })
}

// MarkPublished records that the result of the manifest's last night is complete.
func MarkPublished(ctx context.Context, s store.Store, m *Manifest) error {
	return task.Save(ctx, s, publishedFile, m)
}

// MarkUnpublished has the next night take over the last night's work list.
func MarkUnpublished(ctx context.Context, s store.Store) error { return s.Remove(ctx, publishedFile) }

// IsPublished reports whether the result of the manifest's last night is known to be complete.
func IsPublished(ctx context.Context, s store.Store, m *Manifest) (bool, error) {
	if m.Last.Job == "" {
		return true, nil // no night yet, or one of format 1, which does not tell
	}
	published, err := load(ctx, s, publishedFile)
	if errors.Is(err, task.ErrDamaged) {
		return false, nil
	}
	return published != nil && published.Last.Job == m.Last.Job, err
}

// Sweep removes the files that no manifest from m on can name: those whose retirement has expired, and
// those of nights that never finished.
func Sweep(ctx context.Context, s store.Store, m *Manifest) error {
	needed := map[string]bool{}
	for name := range fileSizes(m) {
		needed[name] = true
	}
	for _, r := range m.Retired {
		needed[r.Undo] = true
		for _, name := range r.Files {
			needed[name] = true
		}
	}
	return task.RemoveAll(ctx, s, Segments, func(name string) bool {
		if strings.HasPrefix(name, Segments+"/.") && strings.HasSuffix(name, ".tmp") {
			return false // only a folder has these, and there the lock cannot lapse
		}
		generation, ours := generationOf(name)
		return needed[name] || !ours || generation > m.Generation
	})
}

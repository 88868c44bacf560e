package search

// A pull writes parts of JSON Lines. Until the last is written, the folder holds a file of progress, from
// which the pull resumes. While that is there no job reads the folder, as a snapshot of half an index would
// remove the other half.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
)

const (
	lockFile = "_pull.lock"
	partSize = 64 << 20 // before compression
)

var partName = regexp.MustCompile(`^pulled-\d+\.jsonl\.zst$`)

// PullOptions describe a pull.
type PullOptions struct {
	Out       string
	Fields    []string // of each document's source; all, if empty
	PageSize  int
	Overwrite bool

	partSize int // lets tests make small parts
}

// Pulled says what a pull saved.
type Pulled struct {
	Documents int64 `json:"documents"`
	Files     int   `json:"files"`
	Resumed   int64 `json:"resumed"` // documents that an earlier call had saved
}

// progress is what input.UnfinishedPull holds.
type progress struct {
	Source string   `json:"url"`
	Fields []string `json:"fields"`
	Cursor cursor   `json:"cursor"`
	Pulled
}

type puller struct {
	pager
	options PullOptions
	out     store.Store
	progress
}

// Pull saves an index as it is at one moment.
func (s Server) Pull(ctx context.Context, o PullOptions) (_ *Pulled, err error) {
	c, err := s.connect()
	switch {
	case err != nil:
		return nil, err
	case c.API == Solr:
		return nil, corpus.BadInputf("Solr cannot be read as of one moment; save a reply of its /export or /select, which run reads")
	case c.collection == "":
		return nil, corpus.BadInputf("end the URL with the name of the index, as in https://host:9200/pages")
	case o.PageSize < 1 || o.PageSize > largestPage:
		return nil, corpus.BadInputf("--page-size is from 1 to %d", largestPage)
	}
	p := &puller{pager: pager{c, o.Fields, o.PageSize}, options: o}
	p.out, err = store.Open(ctx, o.Out)
	if err != nil {
		return nil, err
	}
	ctx, unlock, err := p.out.Lock(ctx, lockFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Out, err)
	}
	defer func() { err = cmp.Or(err, unlock()) }()
	return &p.Pulled, p.run(ctx)
}

func (p *puller) run(ctx context.Context) error {
	resumes, err := p.loadProgress(ctx)
	if err != nil {
		return err
	}
	if resumes {
		p.Resumed = p.Documents
		if err := p.copy(ctx); statusOf(err) != http.StatusNotFound {
			return err
		}
		p.Warn("the server no longer keeps the moment at which this pull began, so it starts again")
	}
	if err := p.start(ctx); err != nil {
		return err
	}
	err = p.copy(ctx)
	if statusOf(err) == http.StatusNotFound {
		return fmt.Errorf("%w; the server has lost the point in time, so run the same command to start again", err)
	}
	return err
}

// loadProgress reports whether the folder holds the beginning of this very pull, and refuses one that holds anything else.
func (p *puller) loadProgress(ctx context.Context) (resumes bool, err error) {
	entries, err := p.out.List(ctx, "")
	if err != nil {
		return false, err
	}
	hasParts := false
	for _, e := range entries {
		isPart := partName.MatchString(e.Name)
		hasParts = hasParts || isPart
		if !isPart && !strings.HasPrefix(e.Name, "_pull") && !strings.HasPrefix(e.Name, ".") {
			return false, corpus.BadInputf("%s holds %s, which is not from a pull; choose another --out", p.options.Out, e.Name)
		}
	}
	data, err := store.ReadFile(ctx, p.out, input.UnfinishedPull)
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasParts && !p.options.Overwrite:
		return false, corpus.BadInputf("%s holds a pull already; replace it with --overwrite, or choose another --out",
			p.options.Out)
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	}
	isSound := json.Unmarshal(data, &p.progress) == nil && p.Cursor.PIT != ""
	return isSound && p.Source == p.URL && slices.Equal(p.Fields, p.options.Fields), nil
}

func (p *puller) start(ctx context.Context) error {
	at, err := p.open(ctx)
	if err != nil {
		return err
	}
	p.progress = progress{Source: p.URL, Fields: p.options.Fields, Cursor: at}
	return p.saveProgress(ctx)
}

func (p *puller) saveProgress(ctx context.Context) error {
	return store.WriteFile(ctx, p.out, input.UnfinishedPull, encode(p.progress))
}

// copy writes the remaining parts, and finishes the pull.
func (p *puller) copy(ctx context.Context) error {
	for more := true; more; {
		var err error
		more, err = p.writePart(ctx)
		if err != nil {
			return err
		}
		if err := p.saveProgress(ctx); err != nil {
			return err
		}
	}
	defer p.close(ctx, p.Cursor)
	if p.Documents != p.Cursor.Total {
		err := fmt.Errorf("%s gave %d of its %d documents; run the same command again", p.URL, p.Documents, p.Cursor.Total)
		p.Cursor = cursor{}
		return cmp.Or(p.saveProgress(ctx), err)
	}
	if err := p.removeOtherParts(ctx); err != nil {
		return err
	}
	return p.out.Remove(ctx, input.UnfinishedPull)
}

func nameOfPart(number int) string { return fmt.Sprintf("pulled-%06d.jsonl.zst", number) }

// writePart writes pages until a part is full, and reports whether there may be more.
func (p *puller) writePart(ctx context.Context) (more bool, err error) {
	file, err := p.out.Create(ctx, nameOfPart(p.Files))
	if err != nil {
		return false, err
	}
	defer file.Abort()
	w, err := zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return false, err
	}
	var row bytes.Buffer
	size := 0
	for more = true; more && size < cmp.Or(p.options.partSize, partSize); {
		hits, err := p.next(ctx, &p.Cursor)
		if err != nil {
			return false, err
		}
		more = len(hits) > 0
		for _, h := range hits {
			row.Reset()
			if err := h.appendRow(&row); err != nil {
				return false, err
			}
			if _, err := w.Write(row.Bytes()); err != nil {
				return false, err
			}
			size += row.Len()
			p.Documents++
		}
	}
	if size == 0 {
		return false, nil
	}
	if err := w.Close(); err != nil {
		return false, err
	}
	p.Files++
	return more, file.Commit()
}

// removeOtherParts removes what is left of a longer pull before this one, and of one that was killed.
func (p *puller) removeOtherParts(ctx context.Context) error {
	entries, err := p.out.List(ctx, "")
	for _, e := range entries {
		isSurplus := partName.MatchString(e.Name) && e.Name >= nameOfPart(p.Files)
		isUncommitted := strings.HasPrefix(e.Name, ".pulled-") && strings.HasSuffix(e.Name, ".tmp")
		if isSurplus || isUncommitted {
			err = cmp.Or(err, p.out.Remove(ctx, e.Name))
		}
	}
	return err
}

package parquetio

// A copy may use the processors that the job leaves idle. Row groups that fit in memory are copied side by side,
// and written in order. Within a row group, pages are compressed side by side. The bytes are the same either way.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/batchdedup/batchdedup/internal/base/ordered"
	"github.com/batchdedup/batchdedup/internal/base/pool"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// encoderMemory is for compressing on one processor: two pages, and a codec's tables.
const encoderMemory = 24 << 20

// copyGroups writes the row groups that keep any rows.
func (c *copier) copyGroups(edits corpus.Editor) ([]format.RowGroup, error) {
	limit := c.file.budget.Limits
	from := c.file.meta.RowGroups
	encoders := limit.ProcessorsFor(encoderMemory)
	slots := min(int(limit.Spare()/c.groupMemory()), 2*encoders-1, len(from))
	slots = max(slots, 1)
	queue := ordered.NewQueue(encoders, slots)
	defer queue.Abandon()
	copiers := make([]*copier, slots)
	for i := range copiers {
		copiers[i] = c.fork(encoders / slots)
	}

	groups := []format.RowGroup{}
	for i := range from {
		g := copiers[i%slots]
		group := format.RowGroup{SortingColumns: from[i].SortingColumns}
		var err error
		if group.NumRows, err = g.takeEdits(from[i].NumRows, edits, c.added); err != nil {
			return nil, inGroup(i, err)
		}
		g.out = countingWriter{w: &g.copied}
		if slots == 1 {
			g.out.w = c.out.w
		}
		write := func() error {
			if group.NumRows == 0 {
				return nil
			}
			moveGroup(&group, c.out.offset)
			group.Ordinal = int16(len(groups))
			groups = append(groups, group)
			c.out.offset += g.out.offset
			_, err := g.copied.WriteTo(c.out.w)
			return err
		}
		if err := queue.Go(func() error { return inGroup(i, g.copyGroup(&from[i], &group)) }, write); err != nil {
			return nil, err
		}
	}
	err := queue.Wait()
	return groups, err
}

func inGroup(number int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("row group %d: %w", number, err)
}

// groupMemory is roughly the most that it takes to copy one of the file's row groups into memory.
func (c *copier) groupMemory() int64 {
	const copiesOfAChunk = 4 // as it is read, and in a new dictionary
	most := int64(0)
	for _, group := range c.file.meta.RowGroups {
		var stored, largest float64 // which a damaged footer cannot make overflow
		for i := range group.Columns {
			meta := &group.Columns[i].MetaData
			stored += float64(max(meta.TotalCompressedSize, 0))
			largest = max(largest, float64(meta.TotalUncompressedSize))
		}
		working := min(copiesOfAChunk*largest, float64(c.file.budget.Memory))
		most = max(most, int64(min(2*stored, 1<<50)+working))
	}
	return most + int64(c.file.Block) + encoderMemory/2
}

// fork returns a copier for row groups, with buffers and a budget of its own.
func (c *copier) fork(processors int) *copier {
	own := *c.file
	g := &copier{file: &own, leaves: c.leaves, paths: c.paths, text: textCuts{leaf: c.text.leaf}}
	if processors > 1 {
		g.pages = ordered.NewQueue(processors, 2*processors)
	}
	return g
}

// moveGroup turns the offsets in a row group into those in the file.
func moveGroup(group *format.RowGroup, offset int64) {
	group.FileOffset = offset
	for i := range group.Columns {
		meta := &group.Columns[i].MetaData
		if slices.Contains(meta.Encoding, format.RLEDictionary) {
			meta.DictionaryPageOffset += offset
		}
		meta.DataPageOffset += offset
	}
}

// writePage compresses and writes a data page that waits for no dictionary.
func (c *copier) writePage(header copiedPageHeader) error {
	if c.pages == nil || len(c.plain) > 2*copyPageBytes {
		if err := c.awaitPages(); err != nil {
			return err
		}
		encoded, err := c.seal(c.plain, header)
		if err != nil {
			return err
		}
		return cmp.Or(c.out.write(encoded), c.out.write(c.stored))
	}
	page := sealedPage{plain: append(pool.Get[byte](len(c.plain))[:0], c.plain...), stored: pool.Get[byte](len(c.plain) * 5 / 4)}
	buffers := page
	codec := c.meta.Codec
	return c.pages.Go(func() error { return page.seal(codec, header) }, func() error {
		defer pool.Put(buffers.plain)
		defer pool.Put(buffers.stored)
		page.count(&c.meta)
		return cmp.Or(c.out.write(page.header), c.out.write(page.stored))
	})
}

func (c *copier) awaitPages() error {
	if c.pages == nil {
		return nil
	}
	return c.pages.Wait()
}

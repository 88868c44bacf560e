package plan

// The inputs of a job may be many files, so they are saved and loaded as a stream of JSON values, with no copy of
// the whole in memory: a head, each file, each split with its parts by their files' numbers, and a checksum.

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

// Inputs is the part of a plan that grows with the number of files, which tasks therefore do not load.
type Inputs struct {
	Files    []corpus.File  `json:"files"`
	Splits   []corpus.Split `json:"splits"`
	Patterns []string       `json:"patterns,omitempty"` // see result.Sources
	Lost     []LostRows     `json:"lost,omitempty"`     // what a table that the index follows no longer has
	Index    *Index         `json:"index"`              // as the night found it; nil without --index
	Against  []*Index       `json:"against"`
	Items    []ItemSplit    `json:"items,omitempty"`    // the reference of leaks
	Verdicts []result.Part  `json:"verdicts,omitempty"` // of the result whose kept rows are the input

	// Sample, if set, cuts each split short after so many bytes, to rehearse the job.
	Sample int64 `json:"-"`
	// WholeBytes is then the size of the input that the splits are a sample of.
	WholeBytes int64 `json:"-"`
}

// Earlier returns the first index that has documents: the job's own, or else one of --against. It is nil if there is none.
func (in *Inputs) Earlier() *Index {
	for _, x := range append([]*Index{in.Index}, in.Against...) {
		if x != nil && x.Live > 0 {
			return x
		}
	}
	return nil
}

// TextBytes estimates the size of what is compared.
func (in *Inputs) TextBytes() (bytes int64) {
	for _, split := range in.Splits {
		bytes += split.Bytes
	}
	return max(bytes, in.WholeBytes)
}

type inputsHead struct {
	Rest          Inputs // without files and splits
	Files, Splits int
}

type savedSplit struct {
	Bytes   int64
	Relayed bool       `json:",omitempty"`
	Parts   [][3]int64 // the file, the start and the end
}

const checksumDigits = 16

// Save writes the inputs to the work folder.
func (in *Inputs) Save(ctx context.Context, work store.Store) error {
	file, err := work.Create(ctx, inputsFile)
	if err != nil {
		return err
	}
	defer file.Abort()
	sum := xxh3.New()
	buffer := bufio.NewWriterSize(io.MultiWriter(file, sum), 256<<10)
	if err := in.encode(json.NewEncoder(buffer)); err != nil {
		return err
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(file, "%0*x", checksumDigits, sum.Sum64()); err != nil {
		return err
	}
	return file.Commit()
}

func (in *Inputs) encode(out *json.Encoder) error {
	head := inputsHead{Rest: *in, Files: len(in.Files), Splits: len(in.Splits)}
	head.Rest.Files = nil
	head.Rest.Splits = nil
	err := out.Encode(head)
	for i := 0; i < len(in.Files) && err == nil; i++ {
		err = out.Encode(&in.Files[i])
	}
	var number int64
	for i := 0; i < len(in.Splits) && err == nil; i++ {
		saved := savedSplit{Bytes: in.Splits[i].Bytes, Relayed: in.Splits[i].Relayed}
		for _, part := range in.Splits[i].Parts {
			for in.Files[number].Path != part.File.Path { // parts come in the order of the files
				number++
			}
			saved.Parts = append(saved.Parts, [3]int64{number, part.Start, part.End})
		}
		err = out.Encode(saved)
	}
	return err
}

// LoadInputs reads the inputs in a work folder.
func LoadInputs(ctx context.Context, work store.Store) (*Inputs, error) {
	return loadInputs(ctx, work, nil)
}

// loadInputs shares the memory of the expected files, as far as it finds the same.
func loadInputs(ctx context.Context, work store.Store, expected []corpus.File) (*Inputs, error) {
	entry, err := work.Stat(ctx, inputsFile)
	if err != nil {
		return nil, err
	}
	if err := verifyInputs(task.Open(ctx, work, entry), entry.Size); err != nil {
		return nil, fmt.Errorf("%s is %w", work.URL(inputsFile), err)
	}
	decoder := json.NewDecoder(bufio.NewReaderSize(task.Open(ctx, work, entry), 256<<10))
	var head inputsHead
	if err := decoder.Decode(&head); err != nil {
		return nil, err
	}
	in := &head.Rest
	in.Files = make([]corpus.File, head.Files)
	for i := range in.Files {
		file := &in.Files[i]
		if err := decoder.Decode(file); err != nil {
			return nil, err
		}
		if i < len(expected) && *file == expected[i] {
			*file = expected[i]
		} else if i > 0 {
			file.Compact(&in.Files[i-1])
		}
	}
	for range head.Splits {
		var saved savedSplit
		if err := decoder.Decode(&saved); err != nil {
			return nil, err
		}
		split := corpus.Split{Bytes: saved.Bytes, Relayed: saved.Relayed}
		for _, part := range saved.Parts {
			split.Parts = append(split.Parts, corpus.Part{File: &in.Files[part[0]], Start: part[1], End: part[2]})
		}
		in.Splits = append(in.Splits, split)
	}
	return in, nil
}

func verifyInputs(file io.Reader, size int64) error {
	sum := xxh3.New()
	if _, err := io.CopyN(sum, file, max(0, size-checksumDigits)); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("unreadable: %w", err)
	}
	stored, err := io.ReadAll(file)
	if err != nil {
		return fmt.Errorf("unreadable: %w", err)
	}
	if string(stored) != fmt.Sprintf("%0*x", checksumDigits, sum.Sum64()) {
		return task.ErrDamaged
	}
	return nil
}

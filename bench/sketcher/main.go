// Sketcher prints the nanoseconds that one goroutine takes to sketch a corpus, for versus.py:
// from raw text, and from text that is already cut into words. Each document counts with its
// best of three, which leaves out the times that the goroutine was interrupted.
//
// usage: go run ./bench/sketcher SAMPLES CORPUS
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: go run ./bench/sketcher SAMPLES CORPUS")
	}
	samples, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	scheme, err := sketch.New(sketch.Config{Bands: samples / 8, Rows: 8})
	if err != nil {
		log.Fatal(err)
	}
	s := scheme.NewSketcher()
	var fromText, fromWords time.Duration
	limits := corpus.Limits{Memory: 1 << 30, Document: 1 << 28}
	err = result.ReadTable(context.Background(), os.Args[2], []string{"text"}, limits, func(values []corpus.Value) (err error) {
		var d sketch.Document
		fromText += best(func() { d, err = s.Sketch([]sketch.Field{{Text: values[0].Bytes}}, nil) })
		fromWords += best(func() { s.Keys(d.Features, nil) })
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf(`{"text": %d, "words": %d}`+"\n", fromText, fromWords)
}

func best(f func()) time.Duration {
	least := time.Hour
	for range 3 {
		start := time.Now()
		f()
		least = min(least, time.Since(start))
	}
	return least
}

package sketch_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/batchdedup/batchdedup/sketch"
)

func Example() {
	scheme, err := sketch.New(sketch.Config{Threshold: 0.7, Width: 3})
	if err != nil {
		log.Fatal(err)
	}
	sketcher, verifier := scheme.NewSketcher(), scheme.NewVerifier()

	first, _ := sketcher.Sketch([]sketch.Field{{Text: []byte("The quick brown fox jumps over the lazy dog.")}}, nil)
	keys := slices.Clone(first.Keys) // the next Sketch reuses them
	verifier.Hold(verifier.Expand(first.Features))

	second, _ := sketcher.Sketch([]sketch.Field{{Text: []byte("the quick brown fox jumps over the lazy dog again")}}, nil)
	if slices.ContainsFunc(second.Keys, func(key uint64) bool { return slices.Contains(keys, key) }) {
		fmt.Println(verifier.Against(verifier.Expand(second.Features)))
	}
	// Output: 0.875 true
}

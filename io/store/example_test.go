package store_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/batchdedup/batchdedup/io/store"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	s, err := store.Open(ctx, dir) // or "s3://bucket/prefix"
	if err == nil {
		err = store.WriteFile(ctx, s, "notes/basil.txt", []byte("sow after the last frost"))
	}
	if err != nil {
		log.Fatal(err)
	}
	entries, err := s.List(ctx, "notes")
	fmt.Println(entries[0].Name, entries[0].Size, err, os.RemoveAll(dir))
	// Output: notes/basil.txt 24 <nil> <nil>
}

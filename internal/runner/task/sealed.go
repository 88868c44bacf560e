package task

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/io/store"
)

// ErrDamaged reports a file of Save's that fails its checksum.
var ErrDamaged = errors.New("damaged: wrong checksum")

const sealPrefix = "batchdedup 1 "

func sealOf(body []byte) string { return fmt.Sprintf("%s%016x", sealPrefix, xxh3.Hash(body)) }

func seal(body []byte) []byte { return append([]byte(sealOf(body)+"\n"), body...) }

func unseal(data []byte) (body []byte, isWhole bool) {
	head, body, _ := bytes.Cut(data, []byte("\n"))
	return body, string(head) == sealOf(body)
}

// Seal returns the JSON of v, after a line with the format's name and version and the JSON's checksum.
func Seal(v any) ([]byte, error) {
	body, err := json.Marshal(v)
	return seal(body), err
}

// Unseal decodes what Seal returned. An error calls the data by name.
func Unseal(name string, data []byte, v any) error {
	body, isWhole := unseal(data)
	if !isWhole {
		return fmt.Errorf("%s is %w", name, ErrDamaged)
	}
	return json.Unmarshal(body, v)
}

// Save writes v to a file, sealed.
func Save(ctx context.Context, s store.Store, name string, v any) error {
	data, err := Seal(v)
	if err != nil {
		return err
	}
	return store.WriteFile(ctx, s, name, data)
}

// Load reads what Save wrote.
func Load(ctx context.Context, s store.Store, name string, v any) error {
	data, err := store.ReadFile(ctx, s, name)
	if err != nil {
		return err
	}
	return Unseal(s.URL(name), data, v)
}

// Encode returns the JSON of a value that is known to have one, such as a spec's arguments.
func Encode(v any) json.RawMessage {
	body, _ := json.Marshal(v)
	return body
}

// Digest returns 128 bits that sum up the JSON of v.
func Digest(v any) string { return fmt.Sprintf("%x", xxh3.Hash128(Encode(v)).Bytes()) }

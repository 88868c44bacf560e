package paged

import (
	"errors"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestArrayBehavesAsASlice(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		disk := func() (*os.File, error) {
			f, err := os.CreateTemp(dir, "")
			t.Cleanup(func() { f.Close() })
			return f, err
		}
		a := New[int32](disk, rapid.IntRange(0, 400).Draw(t, "memory"), 32)
		var model, scratch []int32
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				values := rapid.SliceOfN(rapid.Int32(), 0, 90).Draw(t, "values")
				if start := a.Append(values...); start != len(model) {
					t.Fatalf("appended at %d, want %d", start, len(model))
				}
				model = append(model, values...)
			},
			"edit": func(t *rapid.T) {
				if len(model) > 0 {
					i := rapid.IntRange(0, len(model)-1).Draw(t, "i")
					*a.Edit(i) = *a.At(i) + 1
					model[i]++
				}
			},
			"reset": func(*rapid.T) { a.Reset(); model = nil },
			"read": func(t *rapid.T) {
				start := rapid.IntRange(0, len(model)).Draw(t, "start")
				if got := a.Slice(start, a.Len()-start, &scratch); !slices.Equal(got, model[start:]) {
					t.Fatalf("got %v, want %v", got, model[start:])
				}
			},
		})
	})
}

func TestDiskFailureBecomesAnError(t *testing.T) {
	full := errors.New("disk full")
	err := func() (err error) {
		defer Catch(&err)
		New[byte](func() (*os.File, error) { return nil, full }, 64, 16).Append(make([]byte, 100)...)
		return nil
	}()
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

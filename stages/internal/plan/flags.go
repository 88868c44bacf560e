package plan

// Settings are compared and merged field by field. A field's JSON key is the name of its flag.

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// A flagValue is one field of a struct of settings.
type flagValue struct{ reflect.Value }

func (f flagValue) isSet() bool {
	if f.Kind() == reflect.Slice {
		return f.Len() > 0
	}
	return !f.IsZero()
}

// String returns the value as it would be typed.
func (f flagValue) String() string {
	switch {
	case f.Kind() == reflect.Bool:
	case !f.isSet():
		return "not set"
	case f.Kind() == reflect.Slice:
		items := make([]string, f.Len())
		for i := range items {
			items[i] = fmt.Sprint(f.Index(i))
		}
		return strings.Join(items, ",")
	}
	return fmt.Sprint(f.Value)
}

// flagsOf yields the name of each flag of two structs, with its value in both.
func flagsOf[T any](a, b *T) iter.Seq2[string, [2]flagValue] {
	return func(yield func(string, [2]flagValue) bool) {
		first, second := reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem()
		for _, field := range reflect.VisibleFields(first.Type()) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			values := [2]flagValue{{first.FieldByIndex(field.Index)}, {second.FieldByIndex(field.Index)}}
			if key != "" && !yield(strings.ReplaceAll(key, "_", "-"), values) {
				return
			}
		}
	}
}

// differingFlags describes each flag that has changed.
func differingFlags[T any](was, now T) (differences []string) {
	for name, values := range flagsOf(&was, &now) {
		if before, after := values[0].String(), values[1].String(); before != after {
			differences = append(differences, fmt.Sprintf("--%s was %s and is now %s", name, before, after))
		}
	}
	return differences
}

// takeSettings fills in the settings of an index, except the free flags, and refuses others that differ.
func takeSettings(given result.Settings, from *Index, free ...string) (result.Settings, error) {
	stored, err := from.StoredSettings()
	if err != nil {
		return given, err
	}
	if given.Vector != "" && len(from.Settings) > 0 && !stored.Kind().IsVector {
		return given, corpus.BadInputf("--vector needs an index of vectors, but the one in %s compares %s", from.Given, stored.Kind().Unit)
	}
	for name, values := range flagsOf(&given, &stored) {
		flag, was := values[0], values[1]
		if slices.Contains(free, name) {
			continue
		}
		isTurnedOff := flag.String() == None && !was.isSet()
		if flag.isSet() && !isTurnedOff && !strings.EqualFold(flag.String(), was.String()) {
			return given, corpus.BadInputf("--%s %s conflicts with the index in %s, where it is %s; leave the flag out, or %w",
				name, flag, from.Given, was, ErrAnotherIndex)
		}
		flag.Set(was.Value)
	}
	return given, nil
}

package search

import (
	"net/http"
	"slices"
	"testing"

	"github.com/batchdedup/batchdedup/stages"
)

func TestFiltersTellDocumentsApartByTheirFields(t *testing.T) {
	f := filters{map[string]bool{}, map[string]bool{}}
	f.add("", decodeExactly([]byte(`{"bool":{"filter":[{"term":{"tenant.keyword":"acme"}},{"terms":{"owner.id":[1],"boost":1}}],
		"must_not":{"exists":{"field":"deleted"}}}}`)))
	const keeper = `{"tenant":"acme","owner":{"id":9007199254740993,"name":"Ann"},"deleted":"May","views":1}`
	for document, want := range map[string]bool{
		`{"tenant":"acme","owner.id":9007199254740993,"deleted":"June"}`:    false,
		`{"tenant":"bolt","owner":{"id":9007199254740993},"deleted":"May"}`: true,
		`{"tenant":"acme","owner":{"id":9007199254740992},"deleted":"May"}`: true,
		`{"tenant":"acme","owner":{"id":9007199254740993},"deleted":null}`:  true,
	} {
		if got := f.tellApart([]byte(keeper), []byte(document)); got != want {
			t.Errorf("%s is told apart: %v", document, got)
		}
	}
}

func TestAnAliasKeepsEveryTextThatItShows(t *testing.T) {
	m, server, rows := crawled(t, "a red fox", "b red fox", "c red fox")
	m.aliases = object{"popular": object{"filter": object{"range": object{"views": object{"gte": 5}}}}}
	m.views["b"] = 7
	result := judged(t, stages.Config{}, rows...)
	got, err := apply(t, server, result)
	expectHeld(t, m, err, "a b")
	if !slices.Equal(got.Filtered.IDs, []string{"b"}) {
		t.Errorf("%q are left for a filter", got.Filtered.IDs)
	}
	m.versions["a"], m.views["a"] = 1, 7
	_, err = apply(t, server, result)
	expectHeld(t, m, err, "a c")
}

func TestNothingIsDeletedWithoutSeeingTheAliases(t *testing.T) {
	m, server, rows := crawled(t, "a red fox", "b red fox")
	m.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		isRefused := r.URL.Path == "/pages/_alias"
		if isRefused {
			w.WriteHeader(http.StatusForbidden)
		}
		return isRefused
	}
	if _, err := apply(t, server, judged(t, stages.Config{}, rows...)); !stages.IsBadInput(err) || len(m.versions) != 2 {
		t.Errorf("got %v, and the engine holds %q", err, m.ids())
	}
}

func TestParentsAreNotDeletedFromTheirChildren(t *testing.T) {
	m, server, rows := crawled(t, "a red fox", "b red fox")
	m.mappings = object{"pages": object{"mappings": object{"properties": object{"family": object{"type": "join"}}}}}
	if _, err := apply(t, server, judged(t, stages.Config{}, rows...)); !stages.IsBadInput(err) || len(m.versions) != 2 {
		t.Errorf("got %v, and the engine holds %q", err, m.ids())
	}
}

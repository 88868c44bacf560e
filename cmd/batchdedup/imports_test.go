package main

import (
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// allowedImports lists, for each package or pattern of packages, those of this module that it may import.
// A package may always import those below its own folder. Imports run one way:
//
//	cmd → stages → stages/internal → internal → io, shuffle, sketch
var allowedImports = map[string]string{
	"cmd/batchdedup":            "internal/* io/* sketch stages",
	"cmd/batchdedup/internal/*": "cmd/batchdedup/internal/* internal/* internal/table/* io/* shuffle sketch stages",
	"bench/*":                   "internal/* io/* shuffle sketch stages",
	"integration":               "",

	"stages":                    "internal/index internal/input internal/record internal/result internal/task io/corpus io/store sketch",
	"stages/internal/schema":    "sketch",
	"stages/internal/plan":      belowStages + "internal/weburl stages/internal/schema",
	"stages/internal/mapper":    belowStages + "io/arrowio stages/internal/plan",
	"stages/internal/verify":    "internal/budget internal/kernel internal/paged internal/pool shuffle sketch",
	"stages/internal/cluster":   belowStages + "stages/internal/plan stages/internal/verify",
	"stages/internal/lookup":    belowStages + "stages/internal/plan",
	"stages/internal/screen":    belowStages + "stages/internal/plan stages/internal/cluster stages/internal/lookup",
	"stages/internal/nightly":   belowStages + "stages/internal/plan stages/internal/mapper stages/internal/cluster stages/internal/lookup",
	"stages/internal/output":    belowStages + "internal/words io/parquetio stages/internal/plan stages/internal/mapper stages/internal/cluster",
	"stages/internal/passage":   belowStages + "internal/words stages/internal/plan stages/internal/mapper stages/internal/output",
	"stages/internal/spans":     belowPassages + "internal/paged internal/words",
	"stages/internal/leaks":     belowPassages,
	"stages/internal/rehearsal": belowStages + "stages/internal/plan stages/internal/mapper stages/internal/cluster stages/internal/output",

	"internal/ahead":    "internal/pool",
	"internal/budget":   "",
	"internal/index":    "internal/record internal/task io/corpus io/store shuffle sketch",
	"internal/crawl":    "internal/input io/corpus io/sheetio",
	"internal/dataset":  "internal/locate io/corpus io/store",
	"internal/input":    "internal/ahead internal/dataset internal/locate internal/ordered internal/table internal/table/* io/*",
	"internal/locate":   "io/store",
	"internal/table":    "internal/locate io/corpus io/parquetio io/store",
	"internal/table/*":  "internal/locate internal/table io/corpus io/parquetio io/store",
	"internal/kernel":   "",
	"internal/words":    "internal/kernel",
	"internal/moves":    belowStages + "internal/crawl internal/paged internal/weburl io/parquetio io/sheetio",
	"internal/ordered":  "",
	"internal/paged":    "internal/pool",
	"internal/pool":     "",
	"internal/record":   "io/corpus",
	"internal/redirect": "internal/moves internal/weburl io/corpus",
	"internal/result":   "internal/input internal/task io/corpus io/store",
	"internal/spark":    "io/corpus io/store",
	"internal/task":     "internal/budget internal/pool io/corpus io/store shuffle",
	"internal/weburl":   "",

	"io/parquetio":      "internal/ordered internal/pool io/arrowio io/corpus",
	"io/*":              "internal/pool io/corpus io/internal/*",
	"io/internal/*":     "internal/ordered internal/pool io/corpus io/internal/*",
	"io/store/*":        "io/store io/store/internal/*",
	"io/*/internal/*":   "",
	"shuffle":           "internal/ahead internal/pool",
	"sketch":            "internal/kernel",
	"sketch/internal/*": "internal/kernel internal/words sketch/internal/*",
}

// belowStages is what any stage may use.
const belowStages = "internal/index internal/input internal/record internal/result internal/task io/corpus io/store shuffle sketch "

// belowPassages is what the jobs spans and leaks may use.
const belowPassages = belowStages + "internal/kernel stages/internal/schema stages/internal/plan stages/internal/mapper " +
	"stages/internal/output stages/internal/passage "

// forbiddenImports are the libraries that would give a package a job that is not its own.
var forbiddenImports = map[string][]string{
	"sketch":        {"os", "io/fs", "net/http"},
	"shuffle":       {"github.com/parquet-go/", "github.com/apache/"},
	"internal/task": {"github.com/parquet-go/", "github.com/apache/"},
	"stages":        {"github.com/spf13/", "github.com/vbauerster/"},
}

func matchesAny(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func allowedFor(name string) (patterns string, listed bool) {
	if patterns, listed := allowedImports[name]; listed {
		return patterns, true
	}
	for pattern, patterns := range allowedImports {
		if matchesAny(pattern, name) {
			return patterns, true
		}
	}
	return "", false
}

func TestImportsGoOneWay(t *testing.T) {
	const module = "github.com/batchdedup/batchdedup/"
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		name := strings.TrimPrefix(paths[0], module)
		allowed, listed := allowedFor(name)
		if !listed {
			t.Errorf("%s is not in the list of allowed imports", name)
		}
		for _, imported := range paths[1:] {
			own, isOwn := strings.CutPrefix(imported, module)
			if isOwn && !strings.HasPrefix(own, name+"/") && !matchesAny(allowed, own) {
				t.Errorf("%s must not import %s", name, own)
			}
			for layer, libraries := range forbiddenImports {
				forbidden := slices.ContainsFunc(libraries, func(library string) bool { return strings.HasPrefix(imported, library) })
				if forbidden && strings.HasPrefix(name, layer) {
					t.Errorf("%s must not import %s", name, imported)
				}
			}
		}
	}
}

func TestStagesHoldsOnlyPipelinesAndTheAPI(t *testing.T) {
	files, err := filepath.Glob("../../stages/*.go")
	if err != nil {
		t.Fatal(err)
	}
	files = slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	if len(files) == 0 || len(files) > 12 {
		t.Errorf("stages has %d source files; the work of a stage belongs in a package of its own", len(files))
	}
}

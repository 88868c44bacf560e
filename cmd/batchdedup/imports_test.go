package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders from the bottom up. A package imports only from its own layer or a lower one.
var layers = []string{
	"internal/base", "sketch", "shuffle", "io", "internal/runner", "internal/stored",
	"stages/internal", "stages", "internal/consume", "cmd", "bench", "integration",
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

func TestImportsGoDown(t *testing.T) {
	const module = "github.com/batchdedup/batchdedup/"
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		name := strings.TrimPrefix(paths[0], module)
		if layerOf(name) < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, imported := range paths[1:] {
			if own, isOwn := strings.CutPrefix(imported, module); isOwn && layerOf(own) > layerOf(name) {
				t.Errorf("%s must not import %s, which is in a higher layer", name, own)
			}
		}
	}
}

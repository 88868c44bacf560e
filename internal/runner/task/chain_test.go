package task

import (
	"slices"
	"testing"
)

func TestChainsKeepTheirOrderAmongOtherTasks(t *testing.T) {
	var specs []*storedSpec
	for i, part := range []Part{{Weight: 1}, {Weight: 2, Chain: "a"}, {Weight: 3, Chain: "a"}, {Weight: 4, Chain: "a"}, {Weight: 3}, {Weight: 2}} {
		specs = append(specs, &storedSpec{Number: i, Part: part})
	}
	started := slices.Clone(specs)
	schedule(started)
	var order []int
	for _, spec := range started {
		order = append(order, spec.Number)
	}
	if want := []int{4, 1, 2, 5, 3, 0}; !slices.Equal(order, want) {
		t.Errorf("tasks start in the order %v, want %v", order, want)
	}
	if specs[1].from != nil || specs[2].from == nil || specs[2].from != specs[1].to || specs[3].to != nil || specs[5].from != nil {
		t.Error("the links are not those of the chain")
	}
}

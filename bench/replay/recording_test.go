//go:build unix

package main

import "testing"

func TestReplayWaitsForEachStageAndItsSerialWork(t *testing.T) {
	var now float64
	r := &recording{now: func() float64 { return now }}
	run := func(stage string, serial float64, tasks ...float64) {
		now += serial
		for _, seconds := range tasks {
			stop := r.time(stage)
			now += seconds
			stop()
		}
	}
	run("map", 1, 5, 4, 3, 3)
	run("reduce", 2, 1, 1, 6) // a task that is heavier than its weight said starts last
	r.finish(now + 4)
	for workers, want := range map[int]float64{1: 30, 2: 7 + 8 + 7, 64: 7 + 5 + 6} {
		if got := r.seconds(workers); got != want {
			t.Errorf("%d workers take %v s, want %v", workers, got, want)
		}
	}
	if r.serial() != 7 {
		t.Errorf("%v s are serial, want 7", r.serial())
	}
}

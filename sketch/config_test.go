package sketch

import (
	"math"
	"reflect"
	"strings"
	"testing"
)

func TestBadConfigsNameTheFlag(t *testing.T) {
	for flag, configs := range map[string][]Config{
		"--threshold":   {{Threshold: 80}, {Threshold: -1}, {Threshold: math.NaN()}},
		"--recall":      {{Recall: 1}},
		"--width":       {{Width: -1}, {Width: 65}, {Features: "set", Width: 2}},
		"--features":    {{Features: "word"}, {Features: "numeric"}},
		"--sketch":      {{Sketch: "x"}, {Sketch: "oph", Features: "weighted"}},
		"--selector":    {{Selector: "rabin"}},
		"--preset":      {{Preset: "x"}},
		"--bands":       {{Bands: -1}, {Bands: 1000, Rows: 1000}},
		"--rows":        {{Sketch: "mod-m", Rows: 2}},
		"--samples":     {{Samples: 10, Bands: 4, Rows: 4}, {Samples: 4, Rows: 5}},
		"--min-matches": {{Bands: 2, MinMatches: 3}},
		"--bits":        {{Bits: 2}, {Bits: 3, Verify: "estimate"}},
		"--step":        {{Features: "numeric", Radius: 1, Step: 1e-9}},
		"--weights":     {{Features: "weighted", Weights: []float64{-1}}},
		"--boilerplate": {{Boilerplate: 5}},
	} {
		for _, config := range configs {
			if _, err := New(config); err == nil || !strings.HasPrefix(err.Error(), flag) {
				t.Errorf("%+v: got %v, want an error about %s", config, err, flag)
			}
		}
	}
}

func TestChosenBandsReachTheRecall(t *testing.T) {
	for percent := 5; percent <= 100; percent += 5 {
		for _, config := range []Config{{}, {Recall: 0.9999}, {Samples: 128}, {Bands: 100}, {Rows: 2}, {MinMatches: 3}, {Sketch: "bottom-k"}, {Sketch: "mod-m", MinMatches: 2}} {
			config.Threshold = float64(percent) / 100
			scheme := mustNew(t, config)
			resolved := scheme.Config()
			if scheme.Recall(config.Threshold) < resolved.Recall || len(scheme.Warnings()) > 0 {
				t.Errorf("%+v: %v", resolved, scheme.Warnings())
			}
			if again := mustNew(t, resolved).Config(); !reflect.DeepEqual(again, resolved) {
				t.Errorf("%+v resolves again to %+v", resolved, again)
			}
		}
	}
}

func TestPublishedCurves(t *testing.T) {
	altavista := mustNew(t, Config{Preset: "altavista"})
	for want, got := range map[float64]float64{
		0.470: mustNew(t, Config{Bands: 20, Rows: 5}).Recall(0.5),
		0.879: altavista.Recall(0.95),
		0.026: altavista.Recall(0.8),
	} {
		if math.Abs(got-want) > 0.001 {
			t.Errorf("recall %v, want %v", got, want)
		}
	}
	keys := sketched(t, altavista.NewSketcher(), text("a page")).Keys
	if len(keys) != 15 || altavista.MinSharedKeys() != 1 || altavista.SharedBands(1) != 2 || altavista.SharedBands(6) != 4 {
		t.Errorf("%d keys; 6 shared keys are %d bands", len(keys), altavista.SharedBands(6))
	}
	if c := mustNew(t, Config{Preset: "bing", Rows: 3}).Config(); c.Bands != 6 || c.Rows != 3 || c.MinMatches != 4 {
		t.Errorf("a flag beside a preset gives %+v", c)
	}
}

func TestWarnings(t *testing.T) {
	for want, config := range map[string]Config{
		"only 2.3%":  {Bands: 2, Rows: 20},
		"look alike": {Features: "chars", Width: 3},
		"one shared": {Sketch: "mod-m", Verify: "none"},
	} {
		if got := mustNew(t, config).Warnings(); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

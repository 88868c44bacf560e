package sketch

import (
	"cmp"
	"fmt"
	"sort"
)

// The S-curve. A band of r rows agrees with chance s^r at similarity s, so the
// number of bands that agree is binomial. More rows make the curve steeper and
// need more bands for the same recall; we take the most rows that fit a budget
// of samples. The choice is stored, so this file uses only arithmetic that
// rounds alike on every CPU: a conversion to float64 forbids a fused multiply.

const (
	sampleBudget = 256
	// Default lengths of the signatures that do not follow from the bands.
	bottomKSamples, modMSamples = 128, 16
)

// chanceFound is the chance that at least minMatches bands agree.
func chanceFound(similarity float64, bands, rows, minMatches int) float64 {
	p := 1.0
	for range rows {
		p *= similarity
	}
	// exactly[k] is the chance that just k of the bands so far agree.
	exactly := make([]float64, minMatches)
	exactly[0] = 1
	found := 0.0
	for range bands {
		found += float64(exactly[minMatches-1] * p)
		for k := minMatches - 1; k > 0; k-- {
			exactly[k] = float64(exactly[k]*(1-p)) + float64(exactly[k-1]*p)
		}
		exactly[0] *= 1 - p
	}
	return min(found, 1)
}

func (c *Config) reaches(bands, rows int) bool {
	return bands >= c.MinMatches && chanceFound(c.Threshold, bands, rows, c.MinMatches) >= c.Recall
}

func (c *Config) resolveBands() error {
	if c.ranked() {
		c.Rows = 1
	}
	limit := cmp.Or(c.Samples, maxSamples)
	if c.Rows == 0 {
		budget := cmp.Or(c.Samples, sampleBudget)
		if c.Bands != 0 {
			budget = cmp.Or(c.Samples, max(c.Bands*64, sampleBudget))
		}
		budget = min(budget, maxSamples)
		c.Rows = max(1, sort.Search(budget/max(c.Bands, 1), func(fewer int) bool {
			return !c.reaches(cmp.Or(c.Bands, budget/(fewer+1)), fewer+1)
		}))
	}
	if c.Bands == 0 {
		most := limit / c.Rows
		c.Bands = max(c.MinMatches, min(most, sort.Search(most, func(bands int) bool { return c.reaches(bands, c.Rows) })))
	}
	used := c.Bands * c.Rows
	switch {
	case used > maxSamples:
		return fmt.Errorf("--bands %d times --rows %d is over the limit of %d samples", c.Bands, c.Rows, maxSamples)
	case used > limit:
		return fmt.Errorf("--samples is %d, but %d bands of %d rows need %d", c.Samples, c.Bands, c.Rows, used)
	case c.Sketch == "bottom-k":
		used = max(used, bottomKSamples)
	case c.Sketch == "mod-m":
		used = max(used, modMSamples)
	}
	c.Samples = cmp.Or(c.Samples, used)
	return nil
}

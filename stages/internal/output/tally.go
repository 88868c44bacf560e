package output

import "github.com/batchdedup/batchdedup/internal/stored/record"

// A Tally counts the rows of a result.
type Tally struct {
	Statuses     [record.Statuses]int64 `json:"statuses"`
	Clusters     int64                  `json:"clusters"`
	Largest      int64                  `json:"largest"` // the size of a cluster
	DroppedBytes int64                  `json:"dropped_bytes"`
}

// Similar returns how many rows are dropped for resembling another document.
func (c *Tally) Similar() int64 { return c.Statuses[record.Duplicate] + c.Statuses[record.Matched] }

// Dropped returns how many rows are not kept.
func (c *Tally) Dropped() int64 { return c.Similar() + c.Statuses[record.Removed] }

func (c *Tally) count(v *record.Verdict, size int64) {
	c.Statuses[v.Status]++
	c.Largest = max(c.Largest, v.Size)
	if !v.Status.IsKept() {
		c.DroppedBytes += size
	}
}

func (c *Tally) add(more Tally) {
	for s, n := range more.Statuses {
		c.Statuses[s] += n
	}
	c.Clusters += more.Clusters
	c.Largest = max(c.Largest, more.Largest)
	c.DroppedBytes += more.DroppedBytes
}

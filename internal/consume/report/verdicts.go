package report

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
)

const (
	borderlinePairs = 50
	randomPairs     = 100
	largestClusters = 10
	pairsOfCluster  = 3
	// So many times more pairs are sampled than shown, as some have keepers that cannot be read.
	surplus = 10
)

// A row is one document of the input. Its position counts from the first row of the first file.
type row struct {
	position int64
	id       string
}

// The positions of keepers that have none.
const (
	elsewhere = -1 - iota // it is in an index
	ambiguous             // several kept rows of the cluster have its id
)

// A pair is a document beside the kept one that it resembles.
type pair struct {
	row
	keeper        row
	similarity    float64 // NaN if it was not measured
	cluster, size int64
	matched       bool   // the keeper belongs to an index of --against
	whySpared     string // is set if the document stays, since it is no copy

	stored, storedKeeper *document // those of the two that were read from an index
}

// An answer is a document that was asked for by its id. It has a keeper only if it is dropped for one.
type answer struct {
	*pair
	status string
}

func (a answer) hasKeeper() bool { return a.status == "duplicate" || a.status == "matched" }

// maxAnswers bounds the page where very many rows have an id that was asked for.
const maxAnswers = 1000

// A cluster is one of the largest, named after its first kept document.
type cluster struct {
	group
	id, size int64
	pairs    sample[*pair]
}

// verdicts sums up the result's table.
type verdicts struct {
	sizes        [64]int64  // documents by the size of their cluster: 1, 2, 3 to 4, 5 to 8, ...
	similarities [101]int64 // dropped documents by whole percent
	matched      int64
	files, hosts groups
	clusters     []*cluster

	lowest, random, ofLargest []*pair
	asked                     []answer
	sparedPairs

	// Of the window: the status of each row, and random samples for the survey.
	statuses               []status
	kept, dropped, uniform []row
}

// A status says what part a row takes in the survey.
type status = byte

const (
	statusOther status = iota // empty, skipped or matched, which is so at any threshold
	statusKept
	statusDuplicate
)

func percentOf(similarity float64) int { return min(max(int(similarity*100+1e-9), 0), 100) }

func text(v corpus.Value) string { return string(v.AppendText(nil)) }

func readVerdicts(ctx context.Context, from folder, in *inputs, ids map[string]bool) (*verdicts, error) {
	v := &verdicts{statuses: make([]status, 0, in.windowRows)}
	lowest, random := sample[*pair]{size: surplus * borderlinePairs}, sample[*pair]{size: surplus * randomPairs}
	kept, dropped, uniform := sample[row]{size: in.probes}, sample[row]{size: in.probes / 2}, sample[row]{size: in.probes / 2}
	position := int64(-1)
	if err := v.readSpared(ctx, from, ids); err != nil {
		return nil, err
	}
	columns := []string{"id", "file", "cluster_id", "cluster_size", "keep", "duplicate_of", "similarity", "status"}
	err := from.readTable(ctx, "clusters", columns, func(values []corpus.Value) {
		position++
		id, file, clusterID, size, keep := values[0], values[1].Bytes, values[2].Int, values[3].Int, values[4].Int != 0
		byLot, word := rank{lot: draw(position)}, string(values[7].Bytes)
		newRow := func() row { return row{position, text(id)} }

		v.sizes[bits.Len64(uint64(max(size, 1)-1))]++
		v.files.add(file, !keep)
		if host := hostOf(id.Bytes); len(host) > 0 {
			v.hosts.add(host, !keep)
		}
		if in.inWindow(position) {
			uniform.offer(byLot, newRow)
			s := statusOther
			switch word {
			case "unique", "kept":
				s = statusKept
				kept.offer(byLot, newRow)
			case "duplicate":
				s = statusDuplicate
				dropped.offer(byLot, newRow)
			}
			v.statuses = append(v.statuses, s)
		}
		c := v.amongLargest(clusterID, size)
		if c != nil {
			c.documents++
			if !keep {
				c.dropped++
			}
			if c.name == "" {
				c.name = cmp.Or(text(values[5]), text(id))
			}
		}
		similarity, measured := values[6].Number()
		if !measured {
			similarity = math.NaN()
		}
		newPair := func() *pair {
			keeper := row{elsewhere, text(values[5])}
			return &pair{row: newRow(), keeper: keeper, similarity: similarity, cluster: clusterID, size: size, matched: word == "matched"}
		}
		if len(ids) > 0 && ids[text(id)] && len(v.asked) < maxAnswers {
			v.asked = append(v.asked, answer{newPair(), word})
		}
		if keep {
			v.placeSpared(id, position, size)
			return
		}
		if measured {
			v.similarities[percentOf(similarity)]++
		}
		if word == "matched" {
			v.matched++
		}
		if !in.reaches(position) {
			return
		}
		random.offer(byLot, newPair)
		if measured {
			lowest.offer(rank{similarity, byLot.lot}, newPair)
		}
		if c != nil {
			c.pairs.offer(byLot, newPair)
		}
	})
	if err != nil {
		return nil, err
	}
	if position+1 != in.rows() {
		return nil, corpus.BadInputf("%s has %d verdicts for %d rows; run the job again", from.URL("clusters"), position+1, in.rows())
	}
	v.kept, v.dropped, v.uniform = kept.items(), dropped.items(), uniform.items()
	v.lowest, v.random = lowest.items(), random.items()
	for _, c := range v.clusters {
		v.ofLargest = append(v.ofLargest, c.pairs.items()...)
	}
	if err := findKeepers(ctx, from, v.pairs()); err != nil {
		return nil, err
	}
	v.lowest = head(varied(readableFirst(v.lowest, in)), borderlinePairs)
	v.random = head(readableFirst(v.random, in), randomPairs)
	return v, nil
}

func (v *verdicts) pairs() []*pair {
	pairs := slices.Concat(v.lowest, v.random, v.ofLargest)
	for _, a := range v.asked {
		if a.hasKeeper() {
			pairs = append(pairs, a.pair)
		}
	}
	return pairs
}

// amongLargest returns a row's cluster if it is one of the largest so far. Every row gives its
// cluster's size, so a cluster that stays among them has been there since its first row.
func (v *verdicts) amongLargest(id, size int64) *cluster {
	at, found := slices.BinarySearchFunc(v.clusters, id, func(c *cluster, id int64) int {
		return cmp.Or(cmp.Compare(size, c.size), cmp.Compare(c.id, id))
	})
	if size < 2 || at == largestClusters {
		return nil
	}
	if !found {
		c := &cluster{id: id, size: size, pairs: sample[*pair]{size: pairsOfCluster}}
		v.clusters = head(slices.Insert(v.clusters, at, c), largestClusters)
	}
	return v.clusters[at]
}

// hostOf returns the host of an id that is a URL.
func hostOf(id []byte) []byte {
	_, rest, _ := bytes.Cut(id, []byte("://"))
	if end := bytes.IndexAny(rest, "/?#"); end >= 0 {
		return rest[:end]
	}
	return rest
}

// findKeepers gives the keepers their positions, for the table names them only by id.
func findKeepers(ctx context.Context, from folder, pairs []*pair) error {
	type name struct {
		cluster int64
		id      string
	}
	keepers := map[name][]*row{}
	for _, p := range pairs {
		if n := (name{p.cluster, p.keeper.id}); !p.matched {
			keepers[n] = append(keepers[n], &p.keeper)
		}
	}
	position := int64(-1)
	return from.readTable(ctx, "clusters", []string{"id", "cluster_id", "cluster_size", "keep"}, func(values []corpus.Value) {
		position++
		if values[2].Int < 2 || values[3].Int == 0 {
			return
		}
		for _, keeper := range keepers[name{values[1].Int, text(values[0])}] {
			if keeper.position == elsewhere {
				keeper.position = position
			} else {
				keeper.position = ambiguous
			}
		}
	})
}

// readableFirst moves the pairs whose keepers are out of reach to the end.
func readableFirst(pairs []*pair, in *inputs) []*pair {
	return putLast(pairs, func(p *pair) bool { return p.keeper.position >= 0 && !in.reaches(p.keeper.position) })
}

// varied moves all but a few pairs of each cluster to the end, so that no cluster fills a list.
func varied(pairs []*pair) []*pair {
	seen := map[int64]int{}
	return putLast(pairs, func(p *pair) bool {
		seen[p.cluster]++
		return seen[p.cluster] > pairsOfCluster
	})
}

func putLast(pairs []*pair, isLast func(*pair) bool) []*pair {
	var first, last []*pair
	for _, p := range pairs {
		if isLast(p) {
			last = append(last, p)
		} else {
			first = append(first, p)
		}
	}
	return append(first, last...)
}

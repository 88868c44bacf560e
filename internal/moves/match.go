package moves

// Match gives each lost page a shortlist. Its probes vote, through the index of rare terms, for
// targets; those with the most votes are scored in full. A task takes as many lost pages as fit in
// memory, and looks up all their probes, then all their targets, in the order in which they are stored.

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	maxScored = 20 // targets for each lost page
	maxListed = 6  // of those
	// searchBytes is the most that a lost page's votes and shortlist take.
	searchBytes = kinds*maxProbes*maxPostings*32 + maxListed*(maxTitle+maxExcerpt+1000)
)

// A guess is a target for a lost page, with the evidence for it. All measures are from 0 to 1.
type guess struct {
	card
	Words, Heading, Name float64 // cosines of the text's words, the titles and the names
	Taken                float64 // the share of the lost page's passages that the target has
	Made                 float64 // the share of the target's passages that the lost page had
	Neighbours           float64 // the share of the lost page's neighbours that went to the target's folder
	Untitled             bool
}

func compare(page, target *profile) guess {
	g := guess{card: target.card, Untitled: page.Title == "" || target.Title == ""}
	g.Words, _, _ = overlap(page.vectors[words], target.vectors[words])
	g.Heading, _, _ = overlap(page.vectors[title], target.vectors[title])
	g.Name, _, _ = overlap(page.vectors[name], target.vectors[name])
	_, g.Taken, g.Made = overlap(page.vectors[shingles], target.vectors[shingles])
	return g
}

// overlap returns the cosine of two vectors, and the share of each one's weight that is on shared terms.
func overlap(a, b vector) (cosine, ofA, ofB float64) {
	var dot, sharedA, sharedB, sumA, sumB, squaresA, squaresB float64
	for len(a) > 0 || len(b) > 0 {
		inA, inB := len(b) == 0 || len(a) > 0 && a.term() <= b.term(), len(a) == 0 || len(b) > 0 && b.term() <= a.term()
		var x, y float64
		if inA {
			x, a = a.weight(), a[entrySize:]
		}
		if inB {
			y, b = b.weight(), b[entrySize:]
		}
		if inA && inB {
			dot, sharedA, sharedB = dot+x*y, sharedA+x, sharedB+y
		}
		sumA, sumB, squaresA, squaresB = sumA+x, sumB+y, squaresA+x*x, squaresB+y*y
	}
	if dot <= 0 {
		return 0, 0, 0
	}
	return dot / math.Sqrt(squaresA*squaresB), sharedA / sumA, sharedB / sumB
}

// A search is a lost page in a batch.
type search struct {
	*profile
	votes   map[uint64]float64
	guesses []guess
}

// A request is a term or a target that a search wants looked up.
type request struct {
	key  uint64
	vote float64
	*search
}

func matchTask(t *task.Task) error {
	var tables task.Files // read whole, whatever the task's own keys
	if err := t.DecodeArgs(&tables); err != nil {
		return err
	}
	in := t.ReadRecords(lost, t.Memory/8)
	index, profiles := t.Finder(tables[postings]), t.Finder(tables[targets])
	out := shuffle.NewRecordSorter(t.Output(shortlists), t.Memory/8)
	for more := true; more; {
		var batch []*search
		for held := 0; held < t.Memory/2 && more; {
			if more = in.Next(); more {
				batch = append(batch, &search{profile: decodeProfile(in.Value), votes: map[uint64]float64{}})
				held += len(in.Value) + searchBytes
				t.Advance(int64(len(in.Value)))
			}
		}
		vote(batch, index)
		score(batch, profiles)
		if err := cmp.Or(index.Err(), profiles.Err(), t.Context().Err()); err != nil {
			return err
		}
		for _, s := range batch {
			out.Add(xxh3.HashString(s.Folder), head(answer{Page: s.card, Reason: s.Reason, Unsure: s.Unsure, Guesses: s.guesses}))
		}
	}
	t.Emit(out)
	return nil
}

// byKey calls each for the requests that have the same key, in the order of the keys.
func byKey(requests []request, each func(key uint64, same []request)) {
	slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(a.key, b.key) })
	for len(requests) > 0 {
		n := 1
		for n < len(requests) && requests[n].key == requests[0].key {
			n++
		}
		each(requests[0].key, requests[:n])
		requests = requests[n:]
	}
}

func vote(batch []*search, index *shuffle.Finder) {
	var requests []request
	for _, s := range batch {
		for probes := s.vectors[leads]; len(probes) > 0; probes = probes[entrySize:] {
			requests = append(requests, request{probes.term(), probes.weight(), s})
		}
	}
	byKey(requests, func(term uint64, same []request) {
		index.Values(term, func(target uint64) bool {
			for _, r := range same {
				r.votes[target] += r.vote
			}
			return true
		})
	})
}

func score(batch []*search, profiles *shuffle.Finder) {
	var requests []request
	for _, s := range batch {
		ranked := slices.SortedFunc(maps.Keys(s.votes), func(a, b uint64) int { return cmp.Or(cmp.Compare(s.votes[b], s.votes[a]), cmp.Compare(a, b)) })
		for _, target := range ranked[:min(len(ranked), maxScored)] {
			requests = append(requests, request{key: target, search: s})
		}
	}
	byKey(requests, func(number uint64, same []request) {
		value := profiles.First(number, nil)
		if value == nil { // a stand-in
			return
		}
		target := decodeProfile(value)
		for _, r := range same {
			if !target.Retired || target.LastSeen > r.LastSeen {
				r.guesses = append(r.guesses, compare(r.profile, target))
				rankGuesses(r.guesses)
				r.guesses = r.guesses[:min(len(r.guesses), maxListed)]
			}
		}
	})
}

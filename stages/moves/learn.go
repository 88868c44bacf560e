package moves

// A site is mostly reorganised by a few rules, such as "/blog/2019/05/x becomes /news/x". A rule is taken
// to be the words that a move removes from a URL and those that it adds, with any number in a folder
// standing for all. The rules of confident moves are counted, and a guess that follows a frequent one gains.
// A rule that only keeps a name's core is taken to be the two first folders.
// Memory is the maxRules most frequent.

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	maxRules = 4096
	// fewestForPattern is how many other URLs must keep their core, or change their folder, in the same way for one to be believed.
	fewestForPattern = 5
	// fewestAdded is how many URLs must have a word for it to count as added by the site.
	fewestAdded = 10
)

// coreOf returns the words of a name that are the page's own, and its id. What a site's software adds, as in
// blue-vase_detail_4711, shows by being in many URLs of one crawl and in few of the other.
func (w *profiler) coreOf(name []byte) (core, id string) {
	const timesAsMany = 5
	var own []byte
	for word := range bytes.FieldsSeq(name) {
		having := w.countOf(word)
		digits := bytes.TrimLeft(word, "abcdefghijklmnopqrstuvwxyz")
		isID := len(digits) > maxShortID && len(word)-len(digits) <= 2 && len(bytes.Trim(digits, "0123456789")) == 0
		switch {
		case isID && having.own() == 1:
			id = string(digits)
		case having.own() < fewestAdded || having.own() < timesAsMany*having.other():
			own = append(append(own, word...), ' ')
		}
	}
	return string(own), id
}

// keepsCore reports whether two names have the same id or, unless each has another, the same core.
func keepsCore(was, now *label) bool {
	if was.ID != "" && now.ID != "" {
		return was.ID == now.ID
	}
	return was.Core != "" && was.Core == now.Core
}

// rewriting returns a hash of the rule that turns one URL into another, or 0 if they have no word in common.
func rewriting(lost, target *profile) uint64 {
	const spread = 0x9e3779b97f4a7c15 // an odd number whose multiples differ in all bits
	was, now := lost.Vectors[pathWords], target.Vectors[pathWords]
	var removed, added wordSet
	shared := 0
	for len(was) > 0 || len(now) > 0 {
		switch {
		case len(now) == 0 || len(was) > 0 && was.term() < now.term():
			removed.add(was.term(), lost.FolderNumbers)
			was = was[entrySize:]
		case len(was) == 0 || now.term() < was.term():
			added.add(now.term(), target.FolderNumbers)
			now = now[entrySize:]
		default:
			shared++
			was = was[entrySize:]
			now = now[entrySize:]
		}
	}
	if shared == 0 {
		return 0
	}
	return ((removed.hash()*spread+added.hash())*spread + lost.Host - target.Host) | 1
}

// A wordSet sums up distinct words, in any order.
type wordSet struct {
	sum        uint64
	hasNumbers bool
}

func (s *wordSet) add(word uint32, numbers []uint64) {
	if slices.ContainsFunc(numbers, func(number uint64) bool { return uint32(number) == word }) {
		s.hasNumbers = true
	} else {
		s.sum += uint64(word)
	}
}

func (s *wordSet) hash() uint64 {
	if s.hasNumbers {
		return ^s.sum
	}
	return s.sum
}

// A rule is a rewriting, and how many confident moves follow it.
type rule struct {
	Hash  uint64 `json:",string"`
	Moves int
}

// learn returns the most frequent rules, from a pair (rule, page) for each confident move.
func learn(ctx context.Context, r *task.Runner, examples task.Pairs) ([]rule, error) {
	s := r.Shuffler(ctx)
	defer s.Close()
	var rules []rule
	keepBest := func() {
		slices.SortFunc(rules, func(a, b rule) int { return cmp.Or(b.Moves-a.Moves, cmp.Compare(a.Hash, b.Hash)) })
		rules = rules[:min(len(rules), maxRules)]
	}
	in := s.Pairs(examples, shuffle.All(), r.Memory/4)
	for hash := range in.Keys() {
		moves := 0
		for range in.Values() {
			moves++
		}
		rules = append(rules, rule{hash, moves})
		if len(rules) == 2*maxRules {
			keepBest()
		}
	}
	keepBest()
	return rules, in.Err()
}

// precedent returns, from 0 to 1, how far a rule that so many other moves follow can be trusted.
func precedent(moves int) float32 { return float32(moves) / float32(moves+2) }

package moves

// Match gives each lost page a shortlist. Its probes vote, through the index of rare terms, for
// targets; that is a join of two external sorts. The targets with the most votes are then scored in
// full, for as many lost pages at a time as fit in memory, and in the order in which they are stored.

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	maxScored = 20 // targets for each lost page
	maxListed = 6  // of those
	// A target is scored only if it has at least one in so many of the votes that the first has.
	// Votes from a text are the surer, and its score costs more.
	voteRatio, textVoteRatio = 30, 5
	// These are about the sizes in memory of a request, and of a guess and a search without their texts.
	requestBytes, guessBytes, searchBytes = 32, 160, 512
)

// A search is a lost page in a batch.
type search struct {
	profile
	guesses []guess
}

// A request is a target that a search wants scored.
type request struct {
	target uint64
	*search
}

// A ballot is one probe: the position of its page among the task's in 32 bits, its own position among that
// page's probes in 16, and its vote as a fraction in 16.
type ballot uint64

func (b ballot) page() int { return int(b >> 32) }
func (b ballot) vote() int { return int(uint16(b)) }

type matchArgs struct {
	TargetBytes int // the mean size of a target's texts
	Defaults    defaultLanguages
}

type matcher struct {
	*task.Task
	matchArgs
	codec      codec
	votes      *shuffle.PairCursor
	hasVotes   bool
	tally      []shuffle.Pair // (target, votes)
	targets    *shuffle.Finder
	canonicals *shuffle.Finder
	shortlists *shuffle.RecordSorter
	examples   *shuffle.PairSorter
}

func matchTask(_ *task.Runner, t *task.Task, args matchArgs) (task.None, error) {
	// The votes are collected before the first batch is held, so the two use the same memory.
	room := t.Reserve(45)
	votes, err := collectVotes(t, room)
	if err != nil {
		return task.None{}, err
	}
	m := matcher{
		Task: t, matchArgs: args, votes: votes, hasVotes: votes.Next(), targets: t.FindRecords(targets), canonicals: t.FindRecords(targets),
		shortlists: t.SortRecords(shortlists, t.Reserve(12)), examples: t.SortPairs(examples, t.Reserve(4)),
	}
	var batch []*search
	var requests []request
	held := 0
	in := t.ReadRecords(lost, t.Reserve(12))
	for position := 0; in.Next() && t.Context().Err() == nil; position++ {
		s := new(search)
		decode(t.Fail, bytes.Clone(in.Value), s)
		candidates := m.candidates(position, s)
		for _, candidate := range candidates {
			requests = append(requests, request{candidate.Key, s})
		}
		batch = append(batch, s)
		s.guesses = make([]guess, 0, min(len(candidates), maxListed+1))
		held += searchBytes + len(in.Value) + len(candidates)*requestBytes + cap(s.guesses)*(guessBytes+args.TargetBytes)
		t.Advance(int64(len(in.Value)))
		if held >= room {
			m.finishBatch(batch, requests)
			batch = nil
			requests = nil
			held = 0
		}
	}
	m.finishBatch(batch, requests)
	return task.None{}, cmp.Or(votes.Err(), m.targets.Err(), m.canonicals.Err(), t.Context().Err())
}

// collectVotes returns a pair (ballot, target) for each target that each of the task's probes leads to.
func collectVotes(t *task.Task, memory int) (*shuffle.PairCursor, error) {
	probes := shuffle.NewPairSorter(t.Shuffler().Spill(), memory/2)
	defer probes.Release()
	pages := t.ReadRecords(lost, t.Reserve(12))
	for position := uint64(0); pages.Next(); position++ {
		var p profile
		decode(t.Fail, pages.Value, &p)
		place := uint64(0)
		for probe := range slices.Chunk(p.Vectors[lookupKeys], probeSize) {
			probes.Add(binary.LittleEndian.Uint64(probe[4:]), position<<32|place<<16|uint64(probe.weight()*math.MaxUint16))
			place++
		}
	}
	index := t.FindPairs(postings)
	votes := shuffle.NewPairSorter(t.Shuffler().Spill(), memory/2)
	in := probes.Sorted()
	var found []uint64
	for term := range in.Keys() {
		found = found[:0]
		index.Values(term, func(target uint64) bool {
			found = append(found, target)
			return true
		})
		for probe := range in.Values() {
			for _, target := range found {
				votes.Add(probe, target)
			}
		}
	}
	runs, err := votes.Finish()
	return t.Shuffler().Pairs(runs, shuffle.All(), t.Reserve(12)), cmp.Or(in.Err(), index.Err(), err)
}

// candidates returns the targets with the most votes for the lost page at a position, valid until the next call.
func (m *matcher) candidates(position int, s *search) []shuffle.Pair {
	m.tally = m.tally[:0]
	for m.hasVotes && ballot(m.votes.Key).page() == position {
		m.tally = append(m.tally, shuffle.Pair{Key: m.votes.Value, Value: uint64(ballot(m.votes.Key).vote())})
		m.hasVotes = m.votes.Next()
	}
	slices.SortFunc(m.tally, func(a, b shuffle.Pair) int { return cmp.Compare(a.Key, b.Key) })
	sums := m.tally[:0]
	var mostVotes uint64
	for _, vote := range m.tally {
		if last := len(sums) - 1; last >= 0 && sums[last].Key == vote.Key {
			sums[last].Value += vote.Value
		} else {
			sums = append(sums, vote)
		}
		mostVotes = max(mostVotes, sums[len(sums)-1].Value)
	}
	// The first few always stay, so that the best guess has a runner-up to be measured against.
	const alwaysScored = 3
	ratio := uint64(voteRatio)
	if s.Sampled {
		ratio = textVoteRatio
	}
	slices.SortFunc(sums, func(a, b shuffle.Pair) int { return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key, b.Key)) })
	for i, sum := range sums {
		if i == maxScored || i >= alwaysScored && sum.Value*ratio < mostVotes {
			return sums[:i]
		}
	}
	return sums
}

// finishBatch scores the requests, and writes the shortlists.
func (m *matcher) finishBatch(batch []*search, requests []request) {
	slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(a.target, b.target) })
	var target *profile
	for i, r := range requests {
		if i == 0 || r.target != requests[i-1].target {
			target = m.loadTarget(r.target)
		}
		if target != nil && r.mayMoveTo(target) {
			r.enter(compare(&r.profile, target, m.Defaults))
		}
	}
	for _, s := range batch {
		// Past the runner-up, a guess that is far behind cannot catch up.
		for last := len(s.guesses) - 1; last > 1 && 3*s.guesses[last].score() < s.guesses[0].score(); last-- {
			s.guesses = s.guesses[:last]
		}
		a := answer{Page: s.page, Finding: s.Finding, NotText: s.NotText, Guesses: s.guesses}
		if g := a.exampleGuess(); g != nil && g.Rule != 0 {
			m.examples.Add(g.Rule, s.Number)
		}
		m.shortlists.Add(s.Folder, m.codec.encode(&a))
	}
}

// loadTarget returns a target's profile under the name of its canonical page, valid until the next call.
// It is nil for an error page that has taken a page's place.
func (m *matcher) loadTarget(number uint64) *profile {
	value := m.targets.First(number, nil)
	if value == nil {
		return nil
	}
	target := new(profile)
	decode(m.Fail, value, target)
	if target.Canonical.URL == "" {
		return target
	}
	// A canonical link is not believed if the crawl lacks its page, or if it names the home page, as faulty templates do.
	if value = m.canonicals.First(target.Canonical.Number, nil); value != nil {
		var canonical profile
		decode(m.Fail, value, &canonical)
		if !canonical.NoIndex && canonical.ErrorPage == target.ErrorPage && (!canonical.Home || target.Title == canonical.Title) {
			target.page = canonical.page
		}
	}
	return target
}

func (s *search) mayMoveTo(target *profile) bool {
	isSelf := target.Number == s.Number && !target.Retired
	return !isSelf && target.NotText == s.NotText && (!target.Retired || target.LastSeen > s.LastSeen)
}

// enter puts a guess in the shortlist, where each URL stands once.
// An error page is a guess only for another one, or for a page of its name.
func (s *search) enter(g guess) {
	if g.ErrorPage && !s.ErrorPage && g.Name < nearlyAll {
		return
	}
	if g.FirstSeen <= s.LastSeen && !g.holds() {
		g.Mismatch = max(g.Mismatch, alreadyThere)
	}
	if len(s.guesses) == maxListed && g.doubt() > s.guesses[maxListed-1].doubt() {
		return
	}
	same := slices.IndexFunc(s.guesses, func(other guess) bool { return other.Number == g.Number })
	if same < 0 {
		s.guesses = append(s.guesses, g)
	} else if g.doubt() < s.guesses[same].doubt() {
		s.guesses[same] = g
	}
	rankGuesses(s.guesses)
	s.guesses = s.guesses[:min(len(s.guesses), maxListed)]
}

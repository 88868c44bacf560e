package moves

// Rank and contest turn shortlists into verdicts. Each reads a group twice, first to count and then to
// judge its members, and so holds one answer at a time and a bounded tally.

import "github.com/batchdedup/batchdedup/internal/runner/task"

// maxFolders is how many destinations of one folder's pages are tallied.
const maxFolders = 1000

// destinations counts where the confident moves from one folder went.
type destinations struct {
	byFolder, bySection map[uint64]int
	moves               int
}

func rankTask(_ *task.Runner, t *task.Task, rules []rule) (task.None, error) {
	followers := make(map[uint64]int, len(rules))
	for _, r := range rules {
		followers[r.Hash] = r.Moves
	}
	var codec codec
	out := t.SortRecords(claims, t.Reserve(25))
	firstPass := t.ReadRecords(shortlists, t.Reserve(25))
	secondPass := t.ReadRecords(shortlists, t.Reserve(25))
	for folder := range firstPass.Keys() {
		went := destinations{byFolder: map[uint64]int{}, bySection: map[uint64]int{}}
		for value := range firstPass.Values() {
			if g := decodeAnswer(t.Fail, value).exampleGuess(); g != nil {
				went.moves++
				if went.byFolder[g.Folder] > 0 || len(went.byFolder) < maxFolders {
					went.byFolder[g.Folder]++
					went.bySection[g.Section]++
				}
			}
		}
		if !secondPass.Seek(folder) {
			break // it has failed
		}
		for value := range secondPass.Values() {
			a := decodeAnswer(t.Fail, value)
			a.addSupport(went, followers)
			a.decide()
			target := a.Page.Number
			if len(a.Guesses) > 0 {
				target = a.Guesses[0].Number
			}
			out.Add(target, codec.encode(a))
		}
	}
	return task.None{}, nil
}

// addSupport tells each guess how far the moves of other pages agree with it. A page's own move does not count.
func (a *answer) addSupport(went destinations, followers map[uint64]int) {
	own := a.exampleGuess()
	for i := range a.Guesses {
		g := &a.Guesses[i]
		neighbours := went.moves
		agreeing := went.byFolder[g.Folder]
		inSection := went.bySection[g.Section]
		following := followers[g.Rule]
		if own != nil {
			neighbours--
		}
		if own != nil && own.Folder == g.Folder {
			agreeing--
		}
		if own != nil && own.Section == g.Section {
			inSection--
		}
		if own != nil && own.Rule == g.Rule {
			following--
		}
		g.Neighbours = float32(max(agreeing, 0)) / float32(neighbours+1)
		g.SameSection = float32(max(inSection, 0)) / float32(neighbours+1)
		g.Precedent = precedent(max(following, 0))
	}
}

func contestTask(_ *task.Runner, t *task.Task, _ task.None) (task.None, error) {
	var codec codec
	out := t.SortRecords(answers, t.Reserve(25))
	firstPass := t.ReadRecords(claims, t.Reserve(25))
	secondPass := t.ReadRecords(claims, t.Reserve(25))
	for target := range firstPass.Keys() {
		leastDoubt := float32(1)
		hasNamesake := false
		for value := range firstPass.Values() {
			if a := decodeAnswer(t.Fail, value); len(a.Guesses) > 0 {
				leastDoubt = min(leastDoubt, a.Guesses[0].doubt())
				hasNamesake = hasNamesake || a.Verdict == Moved && a.Guesses[0].Kinship == namesake
			}
		}
		if !secondPass.Seek(target) {
			break // it has failed
		}
		for value := range secondPass.Values() {
			a := decodeAnswer(t.Fail, value)
			confirmed := a.Finding.Redirect.URL != ""
			if a.Verdict == Moved && !confirmed && a.Guesses[0].losesTo(leastDoubt, hasNamesake) {
				a.Verdict = Review
				a.Reason = "another old page is more like it"
			}
			out.Add(a.Page.Number, codec.encode(a))
		}
	}
	return task.None{}, nil
}

// losesTo reports whether the target belongs to another old page, given the least doubt among all that claim it,
// and whether one of them has its very title.
func (g *guess) losesTo(leastDoubt float32, hasNamesake bool) bool {
	isOtherOfFamily := g.Kinship == relative && (hasNamesake || g.SharesText && g.doubt() > leastDoubt)
	return (g.isClearlyWorse(leastDoubt) || isOtherOfFamily) && !g.mayShare()
}

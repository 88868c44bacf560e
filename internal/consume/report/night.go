package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

const changesOfKind = 1000

// A night is what a run did to its index.
type night struct {
	Title, Note string
	Figures     []figure
	Changes     []change
}

// A changeKind is what became of an earlier document, in the words of the page.
type changeKind string

const (
	broughtBack changeKind = "Brought back"
	toBeFed     changeKind = "Still to be fed"
	removed     changeKind = "Removed"
	droppedFor  changeKind = "Dropped for"
	regrouped   changeKind = "Kept, in another cluster"
)

type change struct {
	id         string
	Kind       changeKind
	ID, Keeper string
}

// earlier is what a night has done to the documents of earlier nights.
type earlier struct {
	deletes worklist.Counts // all of the night, as export lists them
	changes []change
	pairs   []*pair // a sample of the dropped ones
}

// readEarlier reads a night's changes. It adds those that were asked for by id to the study.
func (s *study) readEarlier(ctx context.Context, from folder) error {
	e := &s.earlier
	var dropped int64
	isChanged := map[string]bool{} // of the restores that are shown
	kinds := map[changeKind][]change{}
	isBack := map[string]bool{}
	pairs := sample[*pair]{size: randomPairs}
	columns := []string{"id", "keep", "duplicate_of", "status", "similarity", "cluster_id", "cluster_size"}
	for _, table := range []string{"_restored", "changes"} {
		err := from.readTable(ctx, table, columns, func(values []corpus.Value) {
			id := text(values[0])
			p := &pair{row: row{elsewhere, id}, keeper: row{elsewhere, text(values[2])}, similarity: math.NaN()}
			p.cluster = values[5].Int
			p.size = values[6].Int
			p.matched = text(values[3]) == "matched"
			if similarity, measured := values[4].Number(); measured {
				p.similarity = similarity
			}
			isAnswered := func(a answer) bool { return a.id == id && a.status != "skipped" }
			if table == "changes" && s.ids[id] && !slices.ContainsFunc(s.asked, isAnswered) {
				s.asked = append(s.asked, answer{p, text(values[3])})
			}
			var kind changeKind
			switch keep := values[1].Int != 0; {
			case table == "_restored":
				kind = broughtBack
			case text(values[3]) == "removed":
				kind = removed
			case !keep:
				kind = droppedFor
				dropped++
				pairs.offer(rank{lot: draw(dropped)}, func() *pair { return p })
			case isBack[id]:
				isChanged[id] = true
				return
			case s.Index.Restored > changesOfKind:
				return // it may be one that was brought back
			default:
				kind = regrouped
			}
			if len(kinds[kind]) < changesOfKind {
				isBack[id] = kind == broughtBack
				kinds[kind] = append(kinds[kind], change{id, kind, wholeName(id), wholeName(p.keeper.id)})
			}
		})
		if err != nil {
			return err
		}
	}
	var back, waiting []change
	for _, c := range kinds[broughtBack] {
		if s.Index.Waiting == 0 || isChanged[c.id] && s.Index.Waiting < s.Index.Restored {
			back = append(back, c)
		} else {
			waiting = append(waiting, change{c.id, toBeFed, c.ID, ""})
		}
	}
	e.changes = slices.Concat(back, kinds[removed], kinds[droppedFor], kinds[regrouped], waiting)
	e.pairs = pairs.items()
	return nil
}

// countDeletes counts what export would list for a night.
func countDeletes(ctx context.Context, from folder) (_ worklist.Counts, err error) {
	list, err := worklist.Open(ctx, worklist.Options{From: from.URL(""), To: worklist.IDs, Action: worklist.Delete, DryRun: true})
	if err != nil {
		return worklist.Counts{}, err
	}
	defer func() { err = cmp.Or(err, list.Close()) }()
	for _, err := range list.Changes(ctx, worklist.Delete) {
		if err != nil {
			return worklist.Counts{}, err
		}
	}
	return list.Counts, nil
}

// hasNoInput reports whether the result is that of a rollback, a rebuild or a night of only deletes.
func (s *study) hasNoInput() bool { return s.Index != nil && s.Documents == 0 }

// nightsHeadline counts all that would go, which includes documents of earlier nights.
func (s *study) nightsHeadline() string {
	deletes := s.earlier.deletes
	text := fmt.Sprintf("%s would go: %s and %s removed",
		count(deletes.Documents, "document"), count(deletes.Documents-deletes.Removed, "duplicate"), comma(deletes.Removed))
	if deletes.Documents == 0 {
		text = "Nothing would go"
	}
	switch {
	case s.Index.Undone > 0:
		return fmt.Sprintf("Night %d undone. %s", s.Index.Undone, text)
	case s.Index.Rebuild:
		return "Rebuilt under other settings. " + text
	}
	return text
}

func (s *study) night() *night {
	i := s.Index
	if i == nil {
		return nil
	}
	n := &night{
		Title: fmt.Sprintf("What changed on night %d, %s", i.Night, i.Date.Format(time.DateOnly)),
		Note:  fmt.Sprintf("After this, the index has %s, with %s dropped.", count(i.Live, "document"), comma(i.Dropped)),
		Figures: []figure{
			{"Added", comma(i.Added), "new ids"}, {"Edited", comma(i.Edited), comma(i.Unchanged) + " unchanged"},
			{"Removed", comma(i.Removed), "deleted or absent"},
		},
		Changes: s.earlier.changes,
	}
	switch {
	case i.Undone > 0:
		n.Title = fmt.Sprintf("What the rollback of night %d changes", i.Undone)
	case i.Rebuild:
		n.Title = fmt.Sprintf("What the rebuild changes, as night %d", i.Night)
	}
	if i.Undone > 0 || i.Rebuild {
		n.Figures = []figure{{"Changed", comma(i.Changes), "verdicts or clusters"}}
	}
	n.Figures = append(n.Figures, figure{"Brought back", comma(i.Restored - i.Waiting), "to be fed again"})
	if i.Waiting > 0 {
		n.Figures = append(n.Figures, figure{string(toBeFed), comma(i.Waiting), "brought back earlier, and not seen since"})
	}
	if i.DryRun {
		n.Title = "A dry run: " + strings.ToLower(n.Title[:1]) + strings.Replace(n.Title[1:], "changed", "would change", 1)
		n.Note = fmt.Sprintf("The index is unchanged. It would have %s, with %s dropped.", count(i.Live, "document"), comma(i.Dropped))
	}
	if shown := int64(len(n.Changes)); shown < i.Changes {
		n.Note += fmt.Sprintf(" Here are %s of the %s earlier documents whose verdicts changed; the folder changes has them all.",
			comma(shown), comma(i.Changes))
	}
	return n
}

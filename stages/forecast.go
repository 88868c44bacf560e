package stages

import (
	"cmp"
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/rehearsal"
)

// A Forecast says what a job would do.
type Forecast struct {
	Settings Settings     `json:"settings"`
	Recall   float64      `json:"recall"` // the chance of finding a pair at exactly the threshold
	Curve    []CurvePoint `json:"curve"`
	Memory   int64        `json:"memory"`
	Workers  int          `json:"workers"`
	Warnings []string     `json:"warnings,omitempty"`

	// The rest is zero without inputs. From Documents on it is estimated from a sample.
	Files        int     `json:"files"`
	Splits       int     `json:"splits"`
	Documents    int64   `json:"documents"`
	ScratchBytes int64   `json:"scratch_bytes"`
	Seconds      float64 `json:"seconds"`
}

// A CurvePoint is the chance that a pair of some similarity is compared.
type CurvePoint struct {
	Similarity float64 `json:"similarity"`
	Recall     float64 `json:"recall"`
}

// Plan says what [Run] would do, and writes nothing but temporary files. It needs no inputs.
// Its predictions leave out the work on any index.
func Plan(ctx context.Context, config Config) (*Forecast, error) {
	resources, err := task.Share(config.Memory, config.Workers)
	if err != nil {
		return nil, err
	}
	w := &warnings{report: config.Warn}
	session, err := openSession(ctx, &config, cmp.Or(config.Out, "."), config.Work) // which writes nothing yet
	if err != nil {
		return nil, err
	}
	p, inputs, err := plan.Resolve(ctx, plan.KindOf(&config), &config, session.Runner.Sizes, w.add)
	if err != nil {
		return nil, err
	}
	settings := p.Columns.Settings
	scheme, err := sketch.New(settings.Config)
	if err != nil {
		return nil, err
	}
	f := &Forecast{
		Settings: settings, Recall: scheme.Recall(settings.Threshold), Curve: curve(scheme),
		Memory: resources.Memory, Workers: resources.Workers, Warnings: w.all, Files: len(inputs.Files),
	}
	if f.Files == 0 {
		return f, nil
	}
	f.Splits = len(inputs.Splits)
	cost, err := rehearsal.Predict(ctx, p, inputs, resources, rehearse)
	f.Documents = cost.Documents
	f.ScratchBytes = cost.ScratchBytes
	f.Seconds = cost.Seconds
	return f, err
}

// rehearse runs a job on a sample.
func rehearse(ctx context.Context, env *plan.Env, in *plan.Inputs) (rehearsal.Counts, error) {
	d, err := pipelines[env.Kind](ctx, env, in)
	if err != nil {
		return rehearsal.Counts{}, err
	}
	return rehearsal.Counts{Rows: d.counts.rows, Candidates: d.counts.reduce.Candidates}, nil
}

func curve(scheme *sketch.Scheme) (points []CurvePoint) {
	similarities := []float64{scheme.Config().Threshold}
	for i := 1; i <= 20; i++ {
		similarities = append(similarities, float64(i)/20)
	}
	slices.Sort(similarities)
	for _, s := range slices.Compact(similarities) {
		points = append(points, CurvePoint{s, scheme.Recall(s)})
	}
	return points
}

package output

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/parquetio"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// An AddRow adds one row to a table. It may change the values.
type AddRow func([]corpus.Value) error

// StageTable stages the task's part of a folder of Parquet files, with the rows that fill adds.
func StageTable(env *plan.Env, t *task.Task, folder string, columns []corpus.Column, fill func(AddRow) error) (result.File, error) {
	columns = plan.Writable(columns)
	kinds := make([]corpus.Kind, len(columns))
	for i, column := range columns {
		kinds[i] = column.Type.Kind()
	}
	name := fmt.Sprintf("%s/part-%07d.parquet", folder, t.Number) // wide enough to sort in order in any job
	return env.Result.Stage(t.Context(), name, func(w io.Writer) error {
		table, err := parquetio.NewWriter(w, columns)
		if err != nil {
			return err
		}
		err = fill(func(values []corpus.Value) error {
			for i := range values {
				if v := &values[i]; v.Kind != kinds[i] && v.Kind != corpus.KindNull {
					v.Convert(kinds[i]) // what an index stored before its column was widened
				}
			}
			return table.Append(values)
		})
		if err != nil {
			return err
		}
		// Rows are missing if an input has failed, and must not replace the whole file of another attempt.
		if err := t.Err(); err != nil {
			return err
		}
		return table.Close()
	})
}

// statusTexts spares each row a conversion.
var statusTexts = func() (texts [record.Statuses][]byte) {
	for s := range record.Statuses {
		texts[s] = []byte(s.String())
	}
	return texts
}()

// verdictColumns is how many of a result's columns come before those that are carried.
const verdictColumns = 9

// verdictValues returns the values of those columns, in the memory of an earlier row's.
func verdictValues(values []corpus.Value, id *corpus.Value, file []byte, row int64, v *record.Verdict) []corpus.Value {
	values = slices.Grow(values[:0], verdictColumns)[:verdictColumns]
	values[0] = *id
	setText(&values[1], file)
	setInt(&values[2], row)
	setInt(&values[3], v.Cluster)
	setInt(&values[4], v.Size)
	values[5] = corpus.Boolean(v.Status.IsKept())
	values[6].Kind = corpus.KindNull
	values[7].Kind = corpus.KindNull
	if len(v.Of) > 0 {
		values[6], _ = corpus.DecodeValue(v.Of)
		values[7] = similarityValue(v.Similarity)
	}
	setText(&values[8], statusTexts[v.Status])
	return values
}

// setText and setInt write only the fields that count, which is a good part of a short row's cost.
func setText(v *corpus.Value, text []byte) {
	v.Kind = corpus.KindText
	v.Bytes = text
}

func setInt(v *corpus.Value, n int64) {
	v.Kind = corpus.KindInt
	v.Int = n
}

func similarityValue(similarity float64) corpus.Value {
	if math.IsNaN(similarity) {
		return corpus.Value{}
	}
	return corpus.Float(similarity)
}

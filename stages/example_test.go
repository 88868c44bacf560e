package stages_test

import (
	"context"
	"fmt"
	"os"

	"github.com/batchdedup/batchdedup/stages"
)

func ExampleRun() {
	out, err := os.MkdirTemp("", "result")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer os.RemoveAll(out)

	config := stages.Config{Inputs: []string{"../testdata/sample.parquet"}, Out: out}
	config.Keep = []string{"longest"}
	summary, err := stages.Run(context.Background(), config)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(summary.Documents, "documents in", summary.Clusters, "clusters")
	// Output: 366 documents in 251 clusters
}

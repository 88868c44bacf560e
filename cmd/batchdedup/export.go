package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/corpus"
	"github.com/batchdedup/batchdedup/internal/export"
)

func newExport() *cobra.Command {
	var o export.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "export DIR --to FORMAT",
		Short: "Write a result or an index as deletes for a search engine",
		Long: `Export writes what a search engine must do after a result, or to match an index's whole state.
It sends nothing, and never deletes an id that also has a kept row.`,
		Example: `  batchdedup export result/ --to ids
  batchdedup export night/ --to elasticsearch --collection pages --out deletes/
  batchdedup export night/ --to ids --action restore
  batchdedup export index/ --to solr --action cluster --out updates/`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if asJSON && o.Out == "" {
				return corpus.Errorf("--json needs --out, as the export itself would go to standard output")
			}
			o.From, o.Stdout = args[0], cmd.OutOrStdout()
			return exportVerdicts(cmd, o, asJSON)
		},
	}
	flags := section(cmd, "Flags")
	flags.StringVar(&o.To, "to", "", "`format`: ids, elasticsearch (also for OpenSearch) or solr")
	flags.StringVar(&o.Out, "out", "", "`path` of a file, or of a folder for several requests (default: standard output)")
	flags.BoolVar(&o.Overwrite, "overwrite", false, "replace an earlier export")
	flags.BoolVar(&asJSON, "json", false, "print one line of JSON")
	flags.done()
	flags = section(cmd, "Search engines")
	flags.StringVar(&o.Action, "action", export.Delete, "`what` to do: delete, restore (list the ids to feed again) or cluster (set cluster ids)")
	flags.StringVar(&o.Collection, "collection", "", "`name` of the Elasticsearch index (default: the column _index, if carried)")
	flags.StringVar(&o.Field, "field", "cluster_id", "`name` of the field that --action cluster sets")
	flags.StringVar(&o.Key, "key", "id", "`name` of Solr's unique key, for --action cluster")
	flags.done()
	_ = cmd.MarkFlagRequired("to")
	oneOf(cmd, "to", "ids", "elasticsearch", "solr")
	oneOf(cmd, "action", export.Delete, export.Restore, export.Cluster)
	return cmd
}

func exportVerdicts(cmd *cobra.Command, o export.Options, asJSON bool) error {
	s, err := export.Run(cmd.Context(), o)
	if err != nil {
		return err
	}
	warn := func(count int64, what string) {
		if count > 0 {
			printWarning(cmd.ErrOrStderr(), humanize.Comma(count)+" "+what)
		}
	}
	warn(s.Spared, "dropped rows are not deleted, as their id has a kept row too")
	warn(s.Unusable, "rows are left out, as their id is null, empty or too long for the engine")
	if o.Action == export.Delete {
		warn(s.Restored, "documents must be fed again; list them with: batchdedup export "+shellWord(o.From)+" --to ids --action restore")
	}
	switch {
	case asJSON:
		return printJSON(cmd.OutOrStdout(), s)
	case o.Out != "":
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s documents to %s\n", humanize.Comma(s.Documents), o.Out)
	}
	return err
}

package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/export"
	"github.com/batchdedup/batchdedup/internal/consume/redirect"
	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

func newExport() *cobra.Command {
	var o export.Options
	var table string
	var redirectOptions redirect.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "export DIR --to FORMAT",
		Short: "Write a result or an index as deletes for a search engine, or redirects for a web server",
		Long: `Export writes what a search engine must do after a result, or to match an index's whole state.
It sends nothing, and never deletes an id that also has a kept row.
For a result of moves it writes a web server's redirects, with the corrections in review.csv.`,
		Example: `  batchdedup export result/ --to ids
  batchdedup export night/ --to elasticsearch --collection pages --out deletes/
  batchdedup export night/ --to ids --action restore
  batchdedup export index/ --to ids --since 2026-03-01
  batchdedup export index/ --to solr --action cluster --out updates/
  batchdedup export moves/ --to nginx --gone --out redirects.conf`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if asJSON && o.Out == "" {
				return corpus.BadInputf("--json needs --out, as the export itself would go to standard output")
			}
			o.From = args[0]
			o.Stdout = cmd.OutOrStdout()
			redirects := slices.Contains(redirect.Formats(), o.To)
			foreign := []string{"gone", "gone-to", "target", "allow-unknown-targets", "patterns", "status", "drop-query"}
			if redirects {
				foreign = []string{"action", "collection", "field", "key", "have", "since"}
			}
			for _, flag := range foreign {
				if cmd.Flags().Changed(flag) {
					return corpus.BadInputf("--%s does not apply to --to %s", flag, o.To)
				}
			}
			if o.To == "sql" {
				return exportSQL(cmd, o, table, asJSON)
			} else if table != "" {
				return corpus.BadInputf("--table does not apply to --to %s", o.To)
			}
			if redirects {
				redirectOptions.Format = o.To
				return exportRedirects(cmd, o, redirectOptions, asJSON)
			}
			return exportVerdicts(cmd, o, asJSON)
		},
	}
	flags := section(cmd, "Flags")
	flags.StringVar(&o.To, "to", "",
		"Write this `FORMAT`: ids, sql, elasticsearch (also for OpenSearch) or solr; after moves, "+
			strings.Join(redirect.Formats(), ", ")+".")
	flags.StringVar(&o.Out, "out", "", "Write to this `PATH`: a file, or a folder for several requests (default: standard output).")
	flags.BoolVar(&o.Overwrite, "overwrite", false, "Replace an earlier export.")
	addMemoryFlag(flags, new(int64))
	flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	flags.done()
	flags = section(cmd, "Search engines")
	flags.StringVar(&o.Action, "action", worklist.Delete,
		"The `ACTION` is delete, restore (list the ids to feed again), cluster (set cluster ids) or group (set keepers' ids).")
	flags.StringVar(&o.Have, "have", "", "Write only what an engine needs that has the ids in this `FILE`, one on each line.")
	addWorkFlags(flags, &o.Options)
	flags.done()
	flags = section(cmd, "Tables")
	flags.StringVar(&table, "table", "",
		"Call the table by this `NAME` in --to sql (default: Spark's name for the table that was read).")
	flags.done()
	flags = section(cmd, "Redirects")
	addTargetFlags(flags, &redirectOptions)
	flags.BoolVar(&redirectOptions.Patterns, "patterns", false, "Write one rule for a folder that has moved whole.")
	flags.IntVar(&redirectOptions.Status, "status", 301, "Redirect with this `CODE`: 301, 302, 307 or 308.")
	flags.BoolVar(&redirectOptions.DropQuery, "drop-query", false, "Do not pass the visitor's query string on to the target.")
	flags.done()
	_ = cmd.MarkFlagRequired("to")
	oneOf(cmd, "to", append([]string{"ids", "elasticsearch", "solr", "sql"}, redirect.Formats()...)...)
	oneOf(cmd, "gone-to", redirect.Parent)
	oneOf(cmd, "action", worklist.Delete, worklist.Restore, worklist.Cluster, worklist.Group)
	return cmd
}

// addWorkFlags adds the flags that export and apply share.
func addWorkFlags(flags flagSection, o *worklist.Options) {
	flags.Var(sinceFlag(&o.Since), "since", "Take from an index only the work of the nights after this `DATE`.")
	flags.StringVar(&o.Collection, "collection", "", "Change the Elasticsearch index with this `NAME` (default: the one in the column _index).")
	flags.StringVar(&o.Field, "field", "", "Set the field with this `NAME` (default: cluster_id or group_id).")
	flags.StringVar(&o.Key, "key", "id", "Solr's unique key has this `NAME`.")
}

// sinceFlag takes a time, or a date for the end of that day in UTC.
func sinceFlag(since *time.Time) parsed {
	return func(text string) error {
		if day, err := time.Parse(time.DateOnly, text); err == nil {
			*since = day.Add(24*time.Hour - time.Nanosecond)
			return nil
		}
		if since.UnmarshalText([]byte(text)) != nil {
			return errors.New("want a date such as 2026-01-31, or a time such as 2026-01-31T08:00:00Z")
		}
		return nil
	}
}

func warnOfWork(w io.Writer, s *worklist.Counts) {
	warnOfCount(w, s.Spared, "dropped row", "not deleted, as a kept row has the same id")
	warnOfCount(w, s.Waiting, "duplicate", "not deleted, as the snapshot shows that the engine lacks the keeper")
	warnOfCount(w, s.Unusable, "row", "left out, as the id is null, empty or too long for the engine")
}

func warnOfCount(w io.Writer, count int64, noun, what string) {
	if count > 0 {
		printWarning(w, counted(count, noun)+" "+what)
	}
}

func exportVerdicts(cmd *cobra.Command, o export.Options, asJSON bool) error {
	s, err := export.Run(cmd.Context(), o)
	if err != nil {
		return err
	}
	warnOfWork(cmd.ErrOrStderr(), s.Counts)
	if o.Action == worklist.Delete {
		warnOfCount(cmd.ErrOrStderr(), s.Restored,
			"document", "must be fed again; list them with: batchdedup export "+shellWord(o.From)+" --to ids --action restore")
	}
	switch {
	case asJSON:
		return printJSON(cmd.OutOrStdout(), s)
	case o.Out != "":
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s to %s\n", counted(s.Documents, "document"), o.Out)
	}
	return err
}

func exportRedirects(cmd *cobra.Command, o export.Options, options redirect.Options, asJSON bool) error {
	rules, err := readRules(cmd, o.From, options)
	if err != nil {
		return err
	}
	if o.Out == "" {
		err = rules.Write(cmd.Context(), o.Stdout)
	} else {
		err = o.Create(cmd.Context(), func(w io.Writer) error { return rules.Write(cmd.Context(), w) })
	}
	if err != nil {
		return err
	}
	for _, message := range rules.Warnings {
		printWarning(cmd.ErrOrStderr(), message)
	}
	warnOfCount(cmd.ErrOrStderr(), int64(rules.Review), "URL", "will get no rule while the verdict in review.csv is review")
	switch {
	case asJSON:
		return printJSON(o.Stdout, rules)
	case o.Out != "":
		count := rules.Redirects + rules.Patterns + rules.Gone
		_, err = fmt.Fprintf(o.Stdout, "Wrote %s to %s\n", counted(count, "rule"), o.Out)
	}
	return err
}

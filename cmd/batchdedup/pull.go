package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/search"
)

const credentialsHelp = `Credentials come from the environment: BATCHDEDUP_SEARCH_USER and BATCHDEDUP_SEARCH_PASSWORD,
or BATCHDEDUP_SEARCH_API_KEY. BATCHDEDUP_SEARCH_CA_FILE names the certificate of a private CA.`

// addServerFlags adds the flags that say how to talk to a search engine, and ends the section.
func addServerFlags(flags flagSection, server *search.Server) {
	server.Warn = func(message string) { printWarning(flags.cmd.ErrOrStderr(), message) }
	flags.StringVar((*string)(&server.API), "api", "", "The server is of this `KIND`: elasticsearch, opensearch or solr (default: find out).")
	flags.DurationVar(&server.Timeout, "timeout", time.Minute, "Wait at most this `TIME` for one answer.")
	flags.IntVar(&server.Retries, "retries", 8, "Repeat a request up to `N` times while the server is busy or absent.")
	flags.done()
	oneOf(flags.cmd, "api", string(search.Elasticsearch), string(search.OpenSearch), string(search.Solr))
}

func newPull() *cobra.Command {
	var server search.Server
	var o search.PullOptions
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "pull URL --out DIR",
		Short: "Save an Elasticsearch or OpenSearch index as input for run",
		Long: `Pull saves an index, an alias or a pattern of indexes as it is at one moment.
After a failure, the same command goes on where it stopped.

` + credentialsHelp,
		Example: `  batchdedup pull https://search.example:9200/pages --out pulled/
  batchdedup run pulled/ --index index/ --snapshot --out night/`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			server.URL = args[0]
			pulled, err := server.Pull(cmd.Context(), o)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), pulled)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Saved %s in %s\n", counted(pulled.Documents, "document"), o.Out)
			return err
		},
	}
	flags := section(cmd, "Flags")
	flags.StringVar(&o.Out, "out", "", "Save the documents in this `FOLDER`.")
	flags.StringSliceVar(&o.Fields, "fields", nil, "Save only these `FIELDS` (default: all).")
	flags.IntVar(&o.PageSize, "page-size", 1000, "Ask for `N` documents at a time.")
	flags.BoolVar(&o.Overwrite, "overwrite", false, "Replace an earlier pull.")
	addMemoryFlag(flags, new(int64))
	flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	flags.done()
	addServerFlags(section(cmd, "Search engine"), &server)
	_ = cmd.MarkFlagRequired("out")
	return cmd
}

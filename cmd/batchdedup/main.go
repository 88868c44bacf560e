// Batchdedup finds near-duplicate documents in very large corpora. See batchdedup --help.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages"
)

// version is set when a release is built. Otherwise it comes from the module.
var version string

const (
	exitFailed      = 1
	exitBadInput    = 2
	exitGuard       = 3
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	os.Exit(execute(ctx))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "batchdedup",
		Short: "Find near-duplicate documents in very large corpora",
		Long: `Batchdedup finds near-duplicate documents in very large corpora, in bounded memory.
It never drops a document unless a similar one is kept.

Exit codes: 0 done, 1 failed, 2 bad flags or input, 3 stopped by a guard, 130 interrupted.`,
		Example: `  batchdedup run crawl/ --out result/
  batchdedup report result/`,
		Version:       fmt.Sprintf("%s (%s)", release(), sketch.Instructions()),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetUsageTemplate(withSections(root.UsageTemplate()))
	root.PersistentFlags().String("config", "", "Read flags from this YAML `FILE`. Those on the command line win.")
	addLogFlags(root)
	addStorageFlags(root)
	cobra.EnableCommandSorting = false
	addGroup(root, "Find", newRun(), newClean(), newSpans(), newLeaks(), newMoves())
	addGroup(root, "Inspect", newReport(), newExplain(), newCompare(), newQuery())
	addGroup(root, "Act on a result", newFilter(), newApply(), newExport())
	addGroup(root, "Operate", newPlan(), newPull(), newIndex(), newTask(), newDescribe())
	root.SetHelpCommandGroupID("Operate")
	root.SetCompletionCommandGroupID("Operate")
	return root
}

// addGroup adds commands that help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

func release() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// execute runs the command line, and is the one place where errors become messages and exit codes.
func execute(ctx context.Context) int {
	root := newRoot()
	guardFlags(root)
	started := false // cobra has accepted the command, its flags and its arguments
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if config, _ := cmd.Flags().GetString("config"); config != "" {
			if err := applyConfig(cmd, config); err != nil {
				started = !stages.IsBadInput(err) // a file that could not be fetched is no fault of the flags
				return err
			}
		}
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	code := exitCodeOf(err)
	wantsJSON, _ := cmd.Flags().GetBool("json")
	if !started {
		wantsJSON = readOutputFlags(os.Args[1:]) || wantsJSON
	}
	hint := ""
	switch {
	case ctx.Err() != nil:
		code = exitInterrupted
		err = errors.New("interrupted; run the same command to go on")
	case !started:
		code = exitBadInput
		if logging.format == textLog {
			hint = fmt.Sprintf("\nSee: %s --help", cmd.CommandPath())
		}
	}
	printError(os.Stderr, "batchdedup", err.Error()+hint, "exit_code", code)
	if wantsJSON {
		printFailure(err, code)
	}
	return code
}

// readOutputFlags finds --json and --log-format in a command line that cobra has refused, as it stops
// at the first mistake.
func readOutputFlags(args []string) (wantsJSON bool) {
	for i, arg := range args {
		switch {
		case arg == "--":
			return wantsJSON
		case arg == "--json", arg == "--json=true":
			wantsJSON = true
		case arg == "--log-format=json", arg == "json" && i > 0 && args[i-1] == "--log-format":
			logging.format = jsonLog
		}
	}
	return wantsJSON
}

func exitCodeOf(err error) int {
	switch {
	case errors.Is(err, stages.ErrGuard):
		return exitGuard
	case stages.IsBadInput(err), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.EISDIR):
		return exitBadInput
	}
	return exitFailed
}

// A partialFailure is the error of a command that has an outcome to print all the same.
type partialFailure struct {
	error
	outcome any // a struct
}

// printFailure prints the line of --json for a command that has failed.
func printFailure(err error, code int) {
	fields := map[string]any{}
	if partial, ok := errors.AsType[*partialFailure](err); ok {
		outcome, _ := json.Marshal(partial.outcome)
		_ = json.Unmarshal(outcome, &fields)
	}
	fields["exit_code"] = code
	fields["error"] = err.Error()
	_ = printJSON(os.Stdout, fields) // the exit code tells of the failure anyway
}

package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/stages"
)

// A logFormat is a value of --log-format.
type logFormat string

const (
	textLog logFormat = "text"
	jsonLog logFormat = "json"
)

// logging says how this process writes to standard error.
var logging = struct {
	format logFormat
	quiet  bool
}{format: textLog}

func addLogFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.Var(parsed(func(text string) error {
		if text != string(textLog) && text != string(jsonLog) {
			return errors.New("want text or json")
		}
		logging.format = logFormat(text)
		return nil
	}), "log-format", "Write progress, warnings and errors in this `FORMAT`: text (default) or json.")
	flags.BoolVar(&logging.quiet, "quiet", false, "Show no progress and no warnings.")
	oneOf(root, "log-format", string(textLog), string(jsonLog))
}

func jsonLogger(w io.Writer) *slog.Logger { return slog.New(slog.NewJSONHandler(w, nil)) }

func printWarning(w io.Writer, message string) {
	switch {
	case logging.quiet:
	case logging.format == jsonLog:
		jsonLogger(w).Warn(message)
	default:
		fmt.Fprintln(w, "warning:", message)
	}
}

// printError prints a line that --quiet does not hide. Only the text format has the prefix.
func printError(w io.Writer, prefix, message string, fields ...any) {
	if logging.format == jsonLog {
		jsonLogger(w).Error(message, fields...)
		return
	}
	fmt.Fprintf(w, "%s: %s\n", prefix, message)
}

// events is the display of --log-format json: an object when a stage begins and ends, and at most one a second between.
type events struct {
	stage string
	last  time.Time
}

func (e *events) progress(p stages.Progress) {
	if p.Total == 0 || p.Stage == e.stage && p.Done < p.Total && time.Since(e.last) < time.Second {
		return
	}
	e.stage = p.Stage
	e.last = time.Now()
	jsonLogger(os.Stderr).Info("progress", "stage", p.Stage, "done", p.Done, "total", p.Total)
}

func (*events) warn(message string) { printWarning(os.Stderr, message) }
func (*events) close()              {}

// silence is the display of --quiet.
type silence struct{}

func (silence) progress(stages.Progress) {}
func (silence) warn(string)              {}
func (silence) close()                   {}

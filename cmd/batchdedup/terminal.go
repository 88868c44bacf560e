package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/batchdedup/batchdedup/stages"
)

// A display shows a job's progress and warnings on standard error.
type display interface {
	progress(stages.Progress)
	warn(message string)
	// close must be called before anything else is printed.
	close()
}

func newDisplay() display {
	switch {
	case logging.quiet:
		return silence{}
	case logging.format == jsonLog:
		return &events{}
	case term.IsTerminal(int(os.Stderr.Fd())):
		return &bars{container: mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))}
	}
	return &lines{}
}

// pace describes a stage that began at start.
func pace(done, total int64, start time.Time) string {
	elapsed := time.Since(start)
	if done == 0 || elapsed <= 0 {
		return ""
	}
	rate := humanize.Bytes(uint64(float64(done)/elapsed.Seconds())) + "/s"
	if done >= total {
		return fmt.Sprintf("%s, took %s", rate, elapsed.Round(10*time.Millisecond))
	}
	left := time.Duration(float64(elapsed) * float64(total-done) / float64(done))
	return fmt.Sprintf("%s, %s left", rate, left.Round(time.Second))
}

// lines is the display for a log: a line when a stage ends, and now and then while it lasts.
type lines struct {
	stage       string
	start, last time.Time
}

func (l *lines) progress(p stages.Progress) {
	if p.Stage != l.stage || p.Done == 0 {
		l.stage = p.Stage
		l.start = time.Now()
		l.last = l.start
	}
	if p.Done > 0 && (p.Done == p.Total || time.Since(l.last) > 10*time.Second) {
		l.last = time.Now()
		fmt.Fprintf(os.Stderr, "%s: %d%% of %s, %s\n",
			p.Stage, 100*p.Done/p.Total, humanize.Bytes(uint64(p.Total)), pace(p.Done, p.Total, l.start))
	}
}

func (l *lines) warn(message string) { printWarning(os.Stderr, message) }
func (l *lines) close()              {}

// bars is the display for a terminal: a bar for each stage.
type bars struct {
	container *mpb.Progress
	bar       *mpb.Bar
	stage     string
}

func (b *bars) progress(p stages.Progress) {
	if p.Total == 0 {
		return
	}
	if p.Stage != b.stage || p.Done == 0 {
		b.endBar()
		start := time.Now()
		final := ""
		b.stage = p.Stage
		b.bar = b.container.AddBar(p.Total,
			mpb.PrependDecorators(decor.Name(p.Stage, decor.WC{W: 12, C: decor.DindentRight}), decor.Percentage(decor.WC{W: 5})),
			mpb.AppendDecorators(decor.Any(func(s decor.Statistics) string {
				if final != "" {
					return final
				}
				text := pace(s.Current, s.Total, start)
				if s.Completed {
					final = text
				}
				return text
			})))
	}
	b.bar.SetCurrent(p.Done)
}

func (b *bars) endBar() {
	if b.bar != nil {
		b.bar.Abort(false) // does nothing to a bar that is complete
	}
}

func (b *bars) warn(message string) { printWarning(b.container, message) }

func (b *bars) close() {
	b.endBar()
	b.container.Wait()
}

// counted returns a count with its noun, as in "1 row" or "1,200 rows".
func counted[N int | int64](count N, noun string) string {
	return humanize.Comma(int64(count)) + " " + english.PluralWord(int(count), noun, "")
}

// printJSON prints v as one line.
func printJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// printOutcome prints what a command has done: the outcome as JSON if that is asked for, and else the text.
func printOutcome(cmd *cobra.Command, asJSON bool, outcome any, text string) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), outcome)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return err
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./:=@%+,][\pL\pN_./:=@%+,-]*$`)

// shellWord quotes a path for a command that the user may paste.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	if strings.HasPrefix(word, "-") {
		word = "./" + word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/saved"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/stages"
)

// An indexInfo is what the index commands print with --json.
type indexInfo struct {
	Format       int             `json:"format"`
	Nights       int             `json:"nights"`
	Date         time.Time       `json:"date"` // of the latest night
	Live         int64           `json:"live"`
	Kept         int64           `json:"kept"`
	Dropped      int64           `json:"dropped"`
	Segments     int             `json:"segments"`
	Bytes        int64           `json:"bytes"`
	Undoable     int             `json:"undoable"`     // nights
	UndoBytes    int64           `json:"undo_bytes"`   // of the files that are kept for that, beside Bytes
	ReaderBytes  int64           `json:"reader_bytes"` // of older ones, which are kept for a day
	SavedBytes   int64           `json:"saved_bytes"`  // of the documents that apply has saved, and its logs
	Status       string          `json:"status,omitempty"`
	ProtectWhere []string        `json:"protect_where,omitempty"`
	Settings     json.RawMessage `json:"settings"`
}

func newIndex() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "index",
		Short: "Look after an index: info, log, check, compact, rollback, rebuild",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var asJSON, forget bool
	var config stages.Config
	add := func(use, short string, run func(cmd *cobra.Command, location string) error) flagSection {
		sub := &cobra.Command{
			Use: use + " DIR", Short: short, Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error { return run(cmd, args[0]) },
		}
		cmd.AddCommand(sub)
		flags := section(sub, "Flags")
		flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
		return flags
	}
	add("info", "Show what an index holds, and its settings", func(cmd *cobra.Command, location string) error {
		return describeIndex(cmd, location, false, asJSON)
	}).done()
	add("log", "List an index's nights, with their counts", func(cmd *cobra.Command, location string) error {
		return printLog(cmd, location, asJSON)
	}).done()
	add("check", "Read all of an index, and fail if any of it is damaged", func(cmd *cobra.Command, location string) error {
		return describeIndex(cmd, location, true, asJSON)
	}).done()
	const aboutCompact = "Merge an index's segments now, which runs otherwise do by themselves"
	flags := add("compact", aboutCompact, func(cmd *cobra.Command, location string) error {
		screen := newDisplay()
		config.Index, config.Progress = location, screen.progress
		err := stages.Compact(cmd.Context(), config, forget)
		screen.close()
		if err != nil {
			return err
		}
		return describeIndex(cmd, location, false, asJSON)
	})
	flags.BoolVar(&forget, "forget-removed", false, "Erase removed documents, all that apply has saved, and the means to undo earlier nights.")
	flags.StringVar(&config.Work, "work", "", "Keep scratch files in this `FOLDER` until the job succeeds (default: inside the index).")
	addResourceFlags(flags, &config.Memory, &config.Workers)
	flags.done()
	cmd.AddCommand(newRollback(), newRebuild())
	return cmd
}

func describeIndex(cmd *cobra.Command, location string, check, asJSON bool) (err error) {
	r, err := index.Open(cmd.Context(), location)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	verdict := ""
	if check {
		if err := r.Check(); err != nil {
			return fmt.Errorf("the index in %s is damaged: %w", location, err)
		}
		verdict = "The index is sound.\n"
	}
	info := indexInfo{
		Format: r.Format, Nights: r.Nights, Date: r.Last.Date, Live: r.Live, Kept: r.Live - r.Dropped, Dropped: r.Dropped,
		Segments: len(r.Segments), Bytes: r.Bytes(), Settings: r.Settings, Status: r.Status, ProtectWhere: r.ProtectWhere,
	}
	info.Undoable, info.UndoBytes, info.ReaderBytes = r.Undoable()
	if info.SavedBytes, err = saved.Size(cmd.Context(), location); err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), info)
	}
	var text strings.Builder
	n := humanize.Comma
	fmt.Fprintf(&text, "Documents  %s: %s kept, %s dropped\n", n(info.Live), n(info.Kept), n(info.Dropped))
	fmt.Fprintf(&text, "Nights     %d, the last on %s\n", info.Nights, info.Date.Format(time.DateOnly))
	fmt.Fprintf(&text, "Size       %s in %s, format %d\n",
		humanize.Bytes(uint64(info.Bytes)), counted(info.Segments, "segment"), info.Format)
	fmt.Fprintf(&text, "Undo       %s, for %s more\n", counted(info.Undoable, "night"), humanize.Bytes(uint64(info.UndoBytes)))
	if info.ReaderBytes > 0 {
		fmt.Fprintf(&text, "Replaced   %s, kept for a day for commands that may still read it\n", humanize.Bytes(uint64(info.ReaderBytes)))
	}
	if info.SavedBytes > 0 {
		fmt.Fprintf(&text, "Saved      %s of documents that apply has deleted, with its logs\n", humanize.Bytes(uint64(info.SavedBytes)))
	}
	if info.Status != "" || len(info.ProtectWhere) > 0 {
		fmt.Fprintf(&text, "Inherited  --status %q, --protect-where %q\n", info.Status, info.ProtectWhere)
	}
	fmt.Fprintf(&text, "Settings   %s\n%s", info.Settings, verdict)
	_, err = io.WriteString(cmd.OutOrStdout(), text.String())
	return err
}

// A loggedNight is one night as index log prints it with --json.
type loggedNight struct {
	Night int       `json:"night"`
	Date  time.Time `json:"date"`
	index.Counts
	Live     int64  `json:"live"`
	Dropped  int64  `json:"dropped"`
	Rebuild  bool   `json:"rebuild"`
	Undoable bool   `json:"undoable"`
	Out      string `json:"out"`
}

func printLog(cmd *cobra.Command, location string, asJSON bool) error {
	s, err := store.Open(cmd.Context(), location)
	if err != nil {
		return err
	}
	m, err := index.Require(cmd.Context(), s)
	if err != nil {
		return err
	}
	undoable, _, _ := m.Undoable()
	nights := []loggedNight{}
	for _, n := range m.KnownNights() {
		nights = append(nights,
			loggedNight{n.Number, n.Date, n.Counts, n.Live, n.Dropped, n.Rebuild, n.Number > m.Nights-undoable, n.Out})
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), map[string]any{"nights": nights})
	}
	var text strings.Builder
	for _, n := range nights {
		what := fmt.Sprintf("%d added, %d edited, %d removed", n.Added, n.Edited, n.Removed)
		if n.Rebuild {
			what = "rebuilt"
		}
		fmt.Fprintf(&text, "%s  night %d: %s; %s, %d to restore; then %d kept, %d dropped\n",
			n.Date.Format(time.DateOnly), n.Night, what, counted(n.Changes, "change"), n.Restored, n.Live-n.Dropped, n.Dropped)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), text.String())
	return err
}

//go:build !linux

package spark

import (
	"os"
	"os/exec"
)

// runTied runs a command that is asked to stop when its context ends.
func runTied(cmd *exec.Cmd) error {
	cmd.Cancel = func() error {
		if cmd.Process.Signal(os.Interrupt) != nil { // Windows has no such signal
			return cmd.Process.Kill()
		}
		return nil
	}
	return cmd.Run()
}

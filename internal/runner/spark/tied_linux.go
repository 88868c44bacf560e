package spark

import (
	"os/exec"
	"runtime"
	"syscall"
)

// runTied runs a command that is asked to stop when its context ends, or when this process is killed.
func runTied(cmd *exec.Cmd) error {
	runtime.LockOSThread() // the kernel sends Pdeathsig when the parent thread ends
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd.Run()
}

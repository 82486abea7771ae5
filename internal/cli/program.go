package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/sshplan/sshplan/modules"
)

// Program is Main for the process itself: its arguments, its streams and its signals.
func Program(own ...func(*modules.Registry)) int {
	interrupts := NotifyInterrupts()
	// A reader that goes away, such as "| head", must not end a rollout half-way.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return Main(context.Background(), Process{
		Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Interrupts: interrupts, Modules: own,
	})
}

// Command plan runs Salt orchestration and state files over plain SSH.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/sshplan/sshplan/internal/cli"
)

func main() {
	// Never touched, so it takes no memory. It keeps the collector from running while the heap is tiny.
	headroom := make([]byte, 16<<20)
	interrupts := cli.NotifyInterrupts()
	// A reader that goes away, such as "| head", must not end a rollout half-way.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	status := cli.Main(context.Background(), cli.Process{
		Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Interrupts: interrupts,
	})
	runtime.KeepAlive(headroom)
	os.Exit(status)
}

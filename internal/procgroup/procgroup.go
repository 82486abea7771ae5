// Package procgroup sets a program on the controller apart from the terminal.
package procgroup

import "os/exec"

// Own keeps the first Ctrl-C, which lets running hosts finish, from a command, and lets a timeout kill its children too.
// The command gets a session of its own, so that a program which wants the terminal fails at once, and is not stopped
// for ever. Own does nothing where there are no process groups.
func Own(command *exec.Cmd) { own(command) }

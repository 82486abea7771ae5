//go:build !unix

package procgroup

import "os/exec"

func own(*exec.Cmd) {}

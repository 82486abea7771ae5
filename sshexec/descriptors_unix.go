//go:build unix

package sshexec

import (
	"math"
	"syscall"
)

// fileLimit is the hard limit in effect, as Go raises the soft one to it.
func fileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

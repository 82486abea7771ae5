package sshexec

import "math"

func fileLimit() int { return math.MaxInt32 }

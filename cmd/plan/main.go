// Command plan runs Salt orchestration and state files over plain SSH.
package main

import (
	_ "github.com/sshplan/sshplan/cmd/plan/internal/gc"
	"github.com/sshplan/sshplan/plan"
)

func main() { plan.Main() }

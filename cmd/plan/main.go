// Command plan runs Salt orchestration and state files over plain SSH.
package main

import "github.com/sshplan/sshplan/plan"

func main() { plan.Main() }

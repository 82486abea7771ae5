// Package packager holds what the modules around packages share: finding a
// host's package manager, ordering versions, and knowing that indexes are fresh.
package packager

import (
	"errors"

	"github.com/sshplan/sshplan/modules"
)

// The managers, by the names of their programs.
const (
	Apt    = "apt-get"
	Dnf    = "dnf"
	Yum    = "yum"
	Zypper = "zypper"
)

// ErrNone says that a host has no manager that is supported.
var ErrNone = errors.New("this host has no supported package manager (apt, dnf, yum or zypper)")

// Detect is sh text that sets $manager to one of the managers, or to nothing.
var Detect = detectScript.String()

// Refreshed is the flag of [modules.Host.Mark] that says that the indexes were refreshed in this job.
const Refreshed = "pkg: refreshed"

// SourcesChanged makes the next install refresh the indexes again.
func SourcesChanged(host modules.Host) { host.Mark(Refreshed, false) }

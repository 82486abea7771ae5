// Package packager holds what the modules around packages share: ordering versions, and knowing that indexes are fresh.
package packager

import "github.com/sshplan/sshplan/modules"

// Refreshed is the flag of [modules.Host.Mark] that says that the indexes were refreshed in this job.
const Refreshed = "pkg: refreshed"

// SourcesChanged makes the next install refresh the indexes again.
func SourcesChanged(host modules.Host) { host.Mark(Refreshed, false) }

// Package pkg installs, upgrades, holds and removes packages with apt, dnf, yum, zypper, pacman or apk.
//
// States and functions are written once, against [driver]. What they report
// as changed comes from the package database, never from a manager's messages.
package pkg

import "github.com/sshplan/sshplan/modules"

// Register adds the pkg functions and states.
func Register(r *modules.Registry) {
	registerQueries(r)
	registerDescriptions(r)
	registerInstall(r)
	registerInstalled(r)
	registerLatest(r)
	registerUpgrade(r)
	registerRemove(r)
	registerHold(r)
	registerPending(r)
}

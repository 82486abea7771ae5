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
// It starts no process unless the host has managers of several families.
const Detect = `managers=
for program in apt-get zypper dnf yum; do
	if command -v $program >/dev/null; then managers="$managers$program "; fi
done
manager=${managers%% *}
case $managers in
'dnf yum ') ;;
*' '?*)
	case " $(eval "$(cat /etc/os-release 2>/dev/null)"; echo "$ID $ID_LIKE") " in
	*suse*|*' sles '*) family=zypper;;
	*' rhel '*|*' fedora '*|*' centos '*|*' amzn '*) family='yum dnf';;
	*) family=;;
	esac
	for program in $family; do
		case " $managers" in *" $program "*) manager=$program;; esac
	done;;
esac
`

// Refreshed is the flag of [modules.Host.Mark] that says that the indexes were refreshed in this job.
const Refreshed = "pkg: refreshed"

// SourcesChanged makes the next install refresh the indexes again.
func SourcesChanged(host modules.Host) { host.Mark(Refreshed, false) }

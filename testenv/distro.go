package testenv

import (
	"fmt"
	"slices"
	"strings"
)

// A Distro is the system that a system host runs. Those that are not Debian
// are stand-ins: Debian's builds of that system's own tools, under its name.
// docs/testing.md says what each has, and how it differs from the real one.
type Distro string

// The distros of CIDistros.
const (
	Debian12 Distro = "debian12"
	Debian13 Distro = "debian13"
	Rocky    Distro = "rocky"  // dnf 4
	SUSE     Distro = "suse"   // zypper
	Arch     Distro = "arch"   // pacman
	Alpine   Distro = "alpine" // BusyBox, OpenRC, Dropbear and doas
)

// The distros that are too costly, or change too often, to run on every commit.
const (
	Fedora  Distro = "fedora"  // dnf 5
	Ubuntu  Distro = "ubuntu"  // rust-coreutils and sudo-rs
	SELinux Distro = "selinux" // Debian 13 in a virtual machine, with SELinux enforcing
	Servers Distro = "servers" // Debian 13 with databases, web servers, firewalls and container engines
)

// CIDistros returns the distros that the project tests on every commit.
func CIDistros() []Distro { return []Distro{Debian12, Debian13, Rocky, SUSE, Arch, Alpine} }

// ParseDistros reads names with commas between them. "all" stands for CIDistros.
func ParseDistros(list string) ([]Distro, error) {
	var distros []Distro
	for name := range strings.SplitSeq(list, ",") {
		d := Distro(strings.TrimSpace(name))
		if d == "all" {
			distros = append(distros, CIDistros()...)
			continue
		}
		if err := d.check(); err != nil {
			return nil, err
		}
		distros = append(distros, d)
	}
	return distros, nil
}

func (d Distro) check() error {
	if known := append(CIDistros(), Fedora, Ubuntu, SELinux, Servers); !slices.Contains(known, d) {
		return fmt.Errorf("there is no kind of host %q; the kinds are %v", d, known)
	}
	return nil
}

// becomeKey is the line of a roster that makes root of ops.
func (d Distro) becomeKey() string {
	if d == Alpine {
		return "become: doas"
	}
	return "sudo: true"
}

// dealDistros gives each of the hosts its distro.
func dealDistros(kind Kind, distros []Distro, hosts int) ([]Distro, error) {
	if len(distros) == 0 {
		distros = []Distro{Debian12}
	}
	if len(distros) > hosts {
		return nil, fmt.Errorf("%d kinds of host need at least %d hosts, not %d", len(distros), len(distros), hosts)
	}
	dealt := make([]Distro, hosts)
	for i := range dealt {
		d := distros[i%len(distros)]
		if err := d.check(); err != nil {
			return nil, err
		}
		if kind == EmbeddedHosts && d != Debian12 {
			return nil, fmt.Errorf("embedded hosts simulate %s only; %s needs system hosts", Debian12, d)
		}
		dealt[i] = d
	}
	return dealt, nil
}

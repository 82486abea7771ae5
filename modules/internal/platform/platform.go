// Package platform finds out what a host is, so that modules can choose a driver for it.
package platform

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

// Packager is a package manager, by the name of its program. It is empty if the host has no known one.
type Packager string

// The package managers.
const (
	Apt    Packager = "apt-get"
	Dnf    Packager = "dnf"
	Dnf5   Packager = "dnf5"
	Yum    Packager = "yum"
	Zypper Packager = "zypper"
	Pacman Packager = "pacman"
	Apk    Packager = "apk"
)

// Init is what runs a host's services. It may also be the name of a system that has no driver, such as "runit".
type Init string

// The init systems.
const (
	Systemd Init = "systemd"
	OpenRC  Init = "openrc"
	Scripts Init = "scripts" // those in /etc/init.d
)

// Accounts is a set of tools for users and groups. It is empty if the host has no known one.
type Accounts string

// The sets of tools.
const (
	Shadow  Accounts = "shadow" // useradd and its kin
	BusyBox Accounts = "busybox"
)

// Platform is what a host is.
type Platform struct {
	Packager Packager
	Init     Init
	Accounts Accounts
	// ID and Name are from os-release, such as "rocky" and "Rocky Linux 9.4 (Blue Onyx)".
	ID, Name string
}

// Probe asks what a host is. Its answer is not kept for the whole boot, because a state may install
// other tools. The record knows its name: a job from before it existed may ask it when it is resumed.
var Probe = modules.Probe{Name: "platform", Script: DetectPackager + DetectInit + DetectAccounts + describeScript.String()}

// Parse reads the answer to [Probe].
func Parse(answer modules.Output) (Platform, error) {
	if err := answer.Err(); err != nil {
		return Platform{}, fmt.Errorf("cannot tell what system the host runs: %w", err)
	}
	lines := strings.SplitN(strings.TrimSuffix(answer.Stdout, "\n"), "\n", 5)
	if len(lines) < 5 {
		return Platform{}, fmt.Errorf("cannot tell what system the host runs: it answered %.200q", answer.Stdout)
	}
	return Platform{Packager: Packager(lines[0]), Init: Init(lines[1]), Accounts: Accounts(lines[2]), ID: lines[3], Name: lines[4]}, nil
}

// With asks what the host is in the same round trip as other probes, and returns their answers too.
func With(ctx context.Context, c *modules.Call, probes ...modules.Probe) (Platform, []modules.Output, error) {
	answers, err := c.Host.Look(ctx, append([]modules.Probe{Probe}, probes...)...)
	if err != nil {
		return Platform{}, nil, err
	}
	p, err := Parse(answers[0])
	return p, answers[1:], err
}

// Of asks what the host is.
func Of(ctx context.Context, c *modules.Call) (Platform, error) {
	p, _, err := With(ctx, c)
	return p, err
}

// Unsupported refuses a host that has no driver. What is a part of it, such as "package manager".
// Found is the one that the host has, or empty, and supported lists those with a driver.
func (p Platform) Unsupported(what, found string, supported ...string) error {
	has := "no supported " + what
	if found != "" {
		has = "the " + what + " " + found + ", which is not supported"
	}
	return fmt.Errorf("this host (%s) has %s; plan knows %s", p.Name, has, strings.Join(supported, ", "))
}

// Package timezone reads and sets a host's time zone, and how its hardware clock is kept.
package timezone

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

const (
	localtime = "/etc/localtime"
	adjtime   = "/etc/adjtime"
	zones     = "/usr/share/zoneinfo/"
)

// Register adds the timezone functions and state.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[systemArgs]{Name: "timezone.system", Undo: "the zone and the clock's setting", Help: "Makes sure that the host has a time zone.", Decide: system})
	lookup.Add(r, modules.Function[struct{}]{Name: "timezone.get_zone", Help: "Returns the time zone, such as Europe/Berlin."}, getZone)
	addDateQuery(r, "Returns the time zone's abbreviation, such as CET.", modules.Probe{Name: "timezone.get_zonecode", Script: "date +%Z"})
	addDateQuery(r, "Returns the offset from UTC, such as +0100.", modules.Probe{Name: "timezone.get_offset", Script: "date +%z"})
	lookup.Add(r, modules.Function[struct{}]{Name: "timezone.get_hwclock", Help: "Returns how the hardware clock is kept: UTC or localtime."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			local, err := clockIsLocal(ctx, c)
			return map[bool]string{false: "UTC", true: "localtime"}[local], err
		})
	lookup.Add(r, modules.Function[zoneArgs]{Name: "timezone.zone_compare", Help: "Tells whether the host keeps the time of a zone."},
		func(ctx context.Context, c *modules.Call, a zoneArgs) (modules.Value, error) {
			return hasZone(ctx, c, a.Zone)
		})
	lookup.Add(r, modules.Function[zoneArgs]{Name: "timezone.set_zone", Help: "Sets the time zone. Running services may keep the old one."},
		func(ctx context.Context, c *modules.Call, a zoneArgs) (modules.Value, error) {
			if _, err := hasZone(ctx, c, a.Zone); err != nil {
				return nil, err
			}
			return true, setZone(ctx, c, a.Zone)
		})
}

type zoneArgs struct {
	Zone string `salt:"timezone,required" help:"The zone, such as Europe/Berlin."`
}

func (a zoneArgs) Validate() error { return checkZone(a.Zone) }

type systemArgs struct {
	Name string `salt:"name,required" help:"The zone, such as Europe/Berlin."`
	UTC  bool   `salt:"utc" default:"true" help:"Keep the hardware clock in UTC. With false, it stays as it is."`
}

func (a systemArgs) Validate() error { return checkZone(a.Name) }

var validZone = regexp.MustCompile(`^\w[\w+-]*(/[\w+-]+)*$`)

func checkZone(zone string) error {
	if !validZone.MatchString(zone) {
		return fmt.Errorf("%.80q is not a time zone's name", zone)
	}
	return nil
}

// hasZone compares contents, as Salt does, so another name for the same zone counts.
func hasZone(ctx context.Context, c *modules.Call, zone string) (bool, error) {
	var probes []modules.Probe
	for _, path := range []string{zones + zone, localtime, adjtime} {
		probes = append(probes, hostfile.Stat(path), hostfile.Content(path))
	}
	if _, err := c.Host.Look(ctx, probes...); err != nil {
		return false, err
	}
	wanted, err := hostfile.Read(ctx, c, zones+zone)
	if err != nil {
		return false, err
	}
	if !strings.HasPrefix(wanted.Text, "TZif") {
		if decide.Promised(c, "pkg.installed", "name", "tzdata") {
			return false, nil
		}
		return false, decide.NotReady(fmt.Errorf("Can't find a local timezone \"%s\" in %s, which the package tzdata fills", zone, zones))
	}
	current, err := hostfile.Read(ctx, c, localtime)
	return current.Text == wanted.Text, err
}

func clockIsLocal(ctx context.Context, c *modules.Call) (bool, error) {
	file, err := hostfile.Read(ctx, c, adjtime)
	lines := strings.Split(file.Text, "\n")
	return len(lines) > 2 && lines[2] == "LOCAL", err
}

// addDateQuery adds a function that has the name of its probe, and returns the answer.
func addDateQuery(r *modules.Registry, help string, probe modules.Probe) {
	lookup.Add(r, modules.Function[struct{}]{Name: probe.Name, Help: help}, func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
		out, err := c.Look(ctx, probe)
		return strings.TrimSpace(out.Stdout), errors.Join(err, out.Err())
	})
}

func getZone(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
	out, err := c.Look(ctx, modules.Probe{Name: "timezone.get_zone", Script: getZoneScript.String()})
	if err != nil {
		return nil, err
	}
	if err := out.Err(); err != nil {
		return nil, fmt.Errorf("Unable to determine timezone: %w", err)
	}
	zone := strings.Trim(out.Stdout, "\"' \n")
	if _, below, linked := strings.Cut(zone, "zoneinfo/"); linked {
		zone = below
	}
	if checkZone(zone) != nil {
		return nil, fmt.Errorf("Unable to determine timezone: %s does not lead into %s, and no other file names the zone", localtime, zones)
	}
	return zone, nil
}

func setZone(ctx context.Context, c *modules.Call, zone string) error {
	keeps := []modules.Thing{undo.Tree(localtime), undo.File("/etc/timezone"), undo.File("/etc/sysconfig/clock")}
	if err := c.Do(ctx, modules.Action{Name: "zone", Script: setZoneScript.With(shell.Vars{"zone": zone}), Keeps: keeps}); err != nil {
		return fmt.Errorf("Failed to set timezone: %w", err)
	}
	return nil
}

// clockToUTC edits the file too, as a systemd that is already running does not see a change to it.
const clockToUTC = `timedatectl set-local-rtc 0 2>/dev/null
[ ! -e ` + adjtime + ` ] || sed -i '3s/^LOCAL$/UTC/' ` + adjtime

func system(ctx context.Context, c *modules.Call, a systemArgs) (modules.Decision, error) {
	zoneIsSet, err := hasZone(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	local, err := clockIsLocal(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	var needs []string
	if !zoneIsSet {
		needs = append(needs, "Timezone "+a.Name+" needs to be set")
	}
	if local = local && a.UTC; local {
		needs = append(needs, "UTC needs to be set to True")
	}
	if needs == nil {
		return decide.Settled("Timezone %s already set", a.Name)
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: strings.Join(needs, ", ")}, Act: func(ctx context.Context) (modules.Outcome, error) {
		done := modules.Outcome{Changes: value.NewMap()}
		var did []string
		if !zoneIsSet {
			if err := setZone(ctx, c, a.Name); err != nil {
				return done, err
			}
			done.Changes.Set("timezone", a.Name)
			did = append(did, "Set timezone "+a.Name)
		}
		if local {
			if err := c.Do(ctx, modules.Action{Name: "clock", Script: clockToUTC, Keeps: []modules.Thing{undo.File(adjtime)}}); err != nil {
				return done, fmt.Errorf("Failed to set UTC to True: %w", err)
			}
			done.Changes.Set("utc", true)
			did = append(did, "Set UTC to True")
		}
		done.Comment = strings.Join(did, ", ")
		return done, nil
	}}, nil
}

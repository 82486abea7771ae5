package timezone_test

import (
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

func TestOnAHost(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{})
	// The kernel is this machine's, and systemd would tell it the zone if it could.
	plantest.New(t, fleet).Sh("! setpriv --dump | grep -q sys_time")

	t.Run("lifecycle through sudo", func(t *testing.T) {
		passes := plantest.New(t, fleet).AsSudo().Lifecycle(t, plantest.Lifecycle{
			Undoes:   "timezone.system",
			SLS:      "Asia/Tokyo: timezone.system",
			Verify:   `test "$(date +%Z)" = JST; test "$(cat /etc/timezone)" = Asia/Tokyo; test -z "$(grep -s LOCAL /etc/adjtime)"`,
			Drift:    `ln -sf /usr/share/zoneinfo/UTC /etc/localtime; printf '0.0 0 0\n0\nLOCAL\n' >/etc/adjtime`,
			Snapshot: "readlink /etc/localtime; cat /etc/timezone",
		})
		statetest.Changes(t, passes.Applied, map[string]string{"Asia/Tokyo": "{'timezone': 'Asia/Tokyo'}"})
		statetest.Changes(t, passes.Mended, map[string]string{"Asia/Tokyo": "{'timezone': 'Asia/Tokyo', 'utc': True}"})
	})

	t.Run("without systemd, and with Red Hat's file", func(t *testing.T) {
		plantest.New(t, fleet).Lifecycle(t, plantest.Lifecycle{
			Undoes: "timezone.system",
			Setup:  `rm /usr/bin/timedatectl /etc/timezone /etc/localtime; mkdir /etc/sysconfig; printf 'ZONE="UTC"\nARC=false\n' >/etc/sysconfig/clock`,
			SLS:    "Etc/GMT+5: timezone.system",
			Verify: `test "$(date +%z)" = -0500; test "$(xargs </etc/sysconfig/clock)" = 'ZONE=Etc/GMT+5 ARC=false'; test ! -e /etc/timezone`,
			Drift:  "rm /etc/localtime; cp /usr/share/zoneinfo/UTC /etc/localtime",
		})
	})

	t.Run("functions", func(t *testing.T) {
		statetest.Calls(t, plantest.New(t, fleet), [][]string{
			{"timezone.set_zone", "Asia/Kolkata", "True"},
			{"timezone.get_zone", "'Asia/Kolkata'"},
			{"timezone.get_zonecode", "'IST'"},
			{"timezone.get_offset", "'+0530'"},
			{"timezone.get_hwclock", "'UTC'"},
			{"timezone.zone_compare", "UTC", "False"},
		}...)
	})

	t.Run("only zones are accepted", func(t *testing.T) {
		p := plantest.New(t, fleet)
		others := []string{"UTC", "Mars/Olympus", "Europe", "leapseconds", "../../../etc/passwd"}
		accepted := statetest.ApplyAwkward(t, p, 30, "timezone.system", func(i int, text string) statetest.Args {
			if i >= 25 {
				text = others[i-25]
			}
			return statetest.Args{"name": text}
		})
		if zone := p.Sh("date +%Z"); len(accepted) != 1 || zone != "UTC" {
			t.Errorf("the zone is %s, after accepting %v", zone, accepted)
		}
	})
}

//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sshplan/sshplan/testenv"
)

type jobsCommand struct {
	Hosts int           `default:"10" help:"How many hosts."`
	RTT   time.Duration `default:"50ms" help:"Their distance."`
	Runs  int           `default:"3" help:"How often each job is timed."`
	Who   []string      `default:"openssh,plan,ansible,mitogen" help:"Who takes part, if installed."`
}

// A job is timed from hosts that prepare has readied, and counts only if verify then succeeds on each.
type job struct {
	title, work     string
	reset           bool
	prepare, verify string
}

const siteIsUp = `systemctl -q is-active demo-app && test -e /srv/app/seeded && test "$(cat /srv/app/*/*.ini | grep -cx "node=$(uname -n)")" = 20`

var jobs = []job{
	{title: "one command", work: "command", prepare: "rm -f /run/called", verify: "test -e /run/called"},
	{title: "30 states, first run", work: "site", reset: true, verify: siteIsUp},
	{title: "30 states, nothing to change", work: "site", verify: siteIsUp},
	{title: "upgrade and reboot, 25% at a time", work: "patch",
		prepare: "apt-get -qqy --allow-downgrades install demo-lib=1.0 && touch /run/old-boot",
		verify:  "test ! -e /run/old-boot && grep -qx 2.0 /usr/share/demo-lib/version"},
}

// A contestant gives the command line for a job's work.
type contestant func(work string) []string

func (c jobsCommand) Run(b *bench) (err error) {
	fleet, err := testenv.Start(b.ctx, testenv.SystemHosts, testenv.Options{Hosts: c.Hosts, RTT: c.RTT, Tools: true, Log: os.Stderr})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Close()) }()
	contestants := c.contestants(b, fleet)
	floors := map[string]time.Duration{}
	for _, who := range c.Who {
		if contestants[who] == nil {
			fmt.Printf("%-8s is not installed\n", who)
			continue
		}
		for _, j := range jobs {
			taken, err := median(c.Runs, func() (cost, error) { return j.time(b, fleet, contestants[who]) })
			if err != nil {
				return err
			}
			if floors[j.title] == 0 {
				floors[j.title] = taken.wall
			}
			fmt.Printf("%-8s %-34s %7.2f s %6.2f x\n", who, j.title, taken.wall.Seconds(), taken.wall.Seconds()/floors[j.title].Seconds())
		}
	}
	return nil
}

func (c jobsCommand) contestants(b *bench, fleet *testenv.Fleet) map[string]contestant {
	var names []string
	for _, host := range fleet.Hosts {
		names = append(names, host.Name)
	}
	all := map[string]contestant{
		"plan": func(work string) []string {
			words := map[string][]string{
				"command": {"exec", "*", "cmd.run", "touch /run/called"}, "site": {"apply", "*", "site"}, "patch": {"apply", "*", "patch", "--batch", "25%"},
			}[work]
			return slices.Concat([]string{b.program("plan")}, words, []string{"-i", fleet.Roster, "--ssh-config", fleet.SSHConfig})
		},
		"openssh": func(work string) []string {
			width := len(names)
			if work == "patch" {
				width = max(1, width/4)
			}
			return slices.Concat([]string{"sh", "openssh.sh", work, strconv.Itoa(width), fleet.SSHConfig}, names)
		},
	}
	ansible := func(settings ...string) contestant {
		return func(work string) []string {
			return slices.Concat([]string{"env"}, settings, []string{
				"ansible-playbook", "ansible.yml", "--tags", work, "-i", strings.Join(names, ",") + ",", "--forks", strconv.Itoa(len(names)),
				"--ssh-common-args", "-F " + fleet.SSHConfig,
			})
		}
	}
	if _, err := exec.LookPath("ansible-playbook"); err == nil {
		all["ansible"] = ansible()
		if plugins := mitogenPlugins(); plugins != "" {
			all["mitogen"] = ansible("ANSIBLE_STRATEGY_PLUGINS="+plugins, "ANSIBLE_STRATEGY=mitogen_linear")
		}
	}
	return all
}

func mitogenPlugins() string {
	for _, dir := range []string{os.Getenv("MITOGEN"), "/usr/lib/python3/dist-packages/ansible_mitogen/plugins/strategy"} {
		if _, err := os.Stat(filepath.Join(dir, "mitogen_linear.py")); err == nil {
			return dir
		}
	}
	return ""
}

func (j job) time(b *bench, fleet *testenv.Fleet, who contestant) (cost, error) {
	err := onEach(fleet, func(host *testenv.Host) error {
		if host.Cut(); j.reset {
			host.Reset()
		}
		_, err := host.Sh(j.prepare)
		return errors.Join(err, host.Err())
	})
	if err != nil {
		return cost{}, err
	}
	time.Sleep(time.Second) // for the hosts to end their sessions
	taken, err := b.measure(who(j.work)...)
	if err != nil {
		return cost{}, err
	}
	return taken, onEach(fleet, func(host *testenv.Host) error {
		if _, err := host.Sh(j.verify); err != nil {
			return fmt.Errorf("%s was not done: %w", j.title, err)
		}
		return nil
	})
}

func onEach(fleet *testenv.Fleet, do func(*testenv.Host) error) error {
	var group errgroup.Group
	for _, host := range fleet.Hosts {
		group.Go(func() error { return do(host) })
	}
	return group.Wait()
}

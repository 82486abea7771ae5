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
	Who   []string      `default:"openssh,plan,aggregate,ansible,mitogen" help:"Who takes part, if installed. The first sets the floor, and aggregate is plan --aggregate."`
	Only  []string      `default:"command,first,converged,build,settled,patch" enum:"command,first,converged,build,settled,patch" help:"The jobs to time."`
}

// A job is timed from hosts that prepare has readied, and counts only if verify then succeeds on each.
type job struct {
	name, title, work string
	// reset gives each run pristine hosts. again has one run go first that is not timed.
	reset, again    bool
	prepare, verify string
}

const (
	siteIsUp   = `systemctl -q is-active demo-app && test -e /srv/app/seeded && test "$(cat /srv/app/*/*.ini | grep -cx "node=$(uname -n)")" = 20`
	serverIsUp = `id worker4 && test "$(cat /srv/static/*/* /srv/conf/*.ini /etc/profile | grep -cE "^(entry24 = .*|node=$(uname -n)|LIMIT.=1)$")" = 350 &&
		test "$(ls /srv/conf/step* | wc -l)" = 20`
	staticFiles = 300
)

var jobs = []job{
	{name: "command", title: "one command", work: "command", prepare: "rm -f /run/called", verify: "test -e /run/called"},
	{name: "first", title: "30 states, first run", work: "site", reset: true, verify: siteIsUp},
	{name: "converged", title: "30 states, nothing to change", work: "site", again: true, verify: siteIsUp},
	{name: "build", title: "a server, first run", work: "server", reset: true, verify: serverIsUp},
	{name: "settled", title: "a server, nothing to change", work: "server", again: true, verify: serverIsUp},
	{name: "patch", title: "upgrade and reboot, 25% at a time", work: "patch",
		prepare: "apt-get -qqy --allow-downgrades install demo-lib=1.0 && touch /run/old-boot",
		verify:  "test ! -e /run/old-boot && grep -qx 2.0 /usr/share/demo-lib/version"},
}

// A contestant gives the command line for a job's work.
type contestant func(work string) []string

func (c jobsCommand) Run(b *bench) (err error) {
	if err := b.writeTree("static", staticFiles); err != nil {
		return err
	}
	if _, err := b.measure("tar", "-cf", "static.tar", "static"); err != nil {
		return err
	}
	fleet, err := testenv.Start(b.ctx, testenv.SystemHosts, testenv.Options{Hosts: c.Hosts, RTT: c.RTT, Tools: true, Log: os.Stderr})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Close()) }()
	contestants := c.contestants(b, fleet)
	var present []string
	for _, who := range c.Who {
		if contestants[who] == nil {
			fmt.Printf("%-9s is not installed\n", who)
		} else {
			present = append(present, who)
		}
	}
	for _, j := range jobs {
		if !slices.Contains(c.Only, j.name) {
			continue
		}
		// The flag changes nothing for the other jobs.
		takingPart := slices.DeleteFunc(slices.Clone(present), func(who string) bool { return who == "aggregate" && j.name != "first" })
		if err := c.race(b, fleet, j, takingPart, contestants); err != nil {
			return err
		}
	}
	return nil
}

// race has the contestants take turns at a job, as a machine's speed drifts within minutes.
func (c jobsCommand) race(b *bench, fleet *testenv.Fleet, j job, names []string, contestants map[string]contestant) error {
	if j.again && len(names) > 0 {
		if _, err := j.time(b, fleet, contestants[names[0]]); err != nil {
			return err
		}
		// Contestants whose templates gave different text would each undo the other's work.
		j.prepare, j.verify = "touch /run/settled", j.verify+` && test -z "$(find /srv -name '*.ini' -newer /run/settled)"`
	}
	costs := map[string][]cost{}
	for range max(c.Runs, 1) {
		for _, who := range names {
			taken, err := j.time(b, fleet, contestants[who])
			if err != nil {
				return fmt.Errorf("%s: %w", who, err)
			}
			costs[who] = append(costs[who], taken)
		}
	}
	for _, who := range names {
		taken, floor := medianOf(costs[who]).wall.Seconds(), medianOf(costs[names[0]]).wall.Seconds()
		fmt.Printf("%-34s %-9s %7.2f s %6.2f x\n", j.title, who, taken, taken/floor)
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
				"command": {"exec", "*", "cmd.run", "touch /run/called"}, "site": {"apply", "*", "site"}, "server": {"apply", "*", "server"},
				"patch": {"apply", "*", "patch", "--batch", "25%"},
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
	all["aggregate"] = func(work string) []string { return append(all["plan"](work), "--aggregate") }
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

//go:build unix

// Command testfleet starts throwaway hosts on this machine, to rehearse plans on.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/sshplan/sshplan/testenv"
)

type commandLine struct {
	Dir string `help:"The fleet's folder. Give each fleet its own." default:"${dir}" env:"TESTFLEET_DIR" type:"path"`

	Up    upCommand    `cmd:"" help:"Start hosts in the background, and print their folder."`
	SSH   sshCommand   `cmd:"" help:"Log in to a host with OpenSSH."`
	Fault faultCommand `cmd:"" help:"Break a host or its link, or mend it."`
	Down  downCommand  `cmd:"" help:"End the hosts and remove their folder."`
	Check checkCommand `cmd:"" help:"Boot one system host of each kind, building its image if need be, or say why that cannot be done."`
	Serve serveCommand `cmd:"" hidden:""`
}

// folder is where a fleet keeps its files.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var line commandLine
	parsed := kong.Parse(&line, kong.Name("testfleet"), kong.Description("Throwaway SSH hosts on this machine, to rehearse plans on."),
		kong.Vars{"kinds": kindsHelp, "dir": filepath.Join(os.TempDir(), fmt.Sprintf("plan-testfleet-%d", realUser()))},
		kong.BindTo(ctx, (*context.Context)(nil)))
	parsed.FatalIfErrorf(parsed.Run(folder(line.Dir)))
}

// realUser is who asked for the fleet, even through sudo.
func realUser() int {
	if uid, err := strconv.Atoi(os.Getenv("SUDO_UID")); err == nil && os.Geteuid() == 0 {
		return uid
	}
	return os.Geteuid()
}

// check makes sure that the folder is there, and is not a stranger's.
func (f folder) check() error {
	info, err := os.Lstat(string(f))
	if err != nil {
		return fmt.Errorf("no fleet is running in %s; start one with testfleet up", f)
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != 0 && owner != realUser() {
		return fmt.Errorf("%s belongs to another user; name your own fleet with --dir", f)
	}
	return nil
}

type sshCommand struct {
	Host    string   `arg:"" help:"web1, or ops@web1."`
	Command []string `arg:"" optional:"" passthrough:"all"`
}

func (c sshCommand) Run(dir folder) error {
	if err := dir.check(); err != nil {
		return err
	}
	// A name that is not in the fleet must not be looked up elsewhere.
	if err := dir.tellHost(request{Host: hostOf(c.Host)}); err != nil {
		return err
	}
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		return err
	}
	return syscall.Exec(ssh, append([]string{"ssh", "-F", dir.path("ssh_config"), c.Host}, c.Command...), os.Environ())
}

type faultCommand struct {
	Host  string        `arg:""`
	Fault string        `arg:"" enum:"cut,freeze,thaw,delay,off,on,crash,reset" help:"One of ${enum}."`
	After int           `placeholder:"BYTES" help:"With cut: wait until this many more bytes have passed."`
	RTT   time.Duration `help:"With delay: what to add to each round trip."`
}

func (c faultCommand) Run(dir folder) error {
	if c.After < 0 || (c.After > 0 && c.Fault != "cut") || (c.RTT != 0 && c.Fault != "delay") {
		return fmt.Errorf("%s: --after takes a positive number and goes with cut, --rtt goes with delay", c.Fault)
	}
	if err := dir.check(); err != nil {
		return err
	}
	return dir.tellHost(request{Host: c.Host, Fault: c.Fault, After: c.After, RTT: c.RTT})
}

type downCommand struct{}

func (downCommand) Run(dir folder) error {
	if _, err := os.Lstat(string(dir)); os.IsNotExist(err) {
		fmt.Fprintln(os.Stderr, "There is no fleet in", dir)
		return nil
	}
	if err := dir.check(); err != nil {
		return err
	}
	_, err := dir.tell(request{Down: true})
	return err
}

type checkCommand struct {
	Kind  kinds `placeholder:"KIND,..." help:"${kinds}"`
	Tools bool  `help:"With the second layer of Debian 12."`
}

func (c checkCommand) Run(ctx context.Context) error {
	fleet, err := testenv.Start(ctx, testenv.SystemHosts, testenv.Options{Distros: c.Kind, Tools: c.Tools, Log: os.Stderr})
	if err != nil {
		return err
	}
	return fleet.Close()
}

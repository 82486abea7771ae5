package testenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sshplan/sshplan/testenv/internal/embedded"
	"github.com/sshplan/sshplan/testenv/internal/janitor"
	"github.com/sshplan/sshplan/testenv/internal/machine"
	"github.com/sshplan/sshplan/testenv/internal/system"
)

// Kind is what a fleet's hosts are made of.
type Kind string

// The kinds of fleet.
const (
	SystemHosts   Kind = "system"
	EmbeddedHosts Kind = "embedded"
)

// A Fleet is a set of running hosts, and the files that reach them.
type Fleet struct {
	Kind  Kind
	Hosts []*Host

	Dir        string
	Roster     string // logs in as root
	SudoRoster string // logs in as ops, who has passwordless sudo, or on Alpine doas
	SSHConfig  string // names each host, KeyFile and KnownHosts
	KeyFile    string // the private key of both users; KeyFile+".pub" is its public half
	KnownHosts string
	Home       string // as HOME, it makes KnownHosts the default
	HostKey    string // the ed25519 key of every host, as "ssh-ed25519 BASE64"

	rack      machine.Rack
	removeDir func() error
	closing   sync.Once
	closeErr  error
}

// Start starts a fleet and waits until every host is up. The hosts last until
// Close or the end of this process, however it ends; ctx bounds only the start.
func Start(ctx context.Context, kind Kind, o Options) (*Fleet, error) {
	names, err := hostNames(o)
	if err != nil {
		return nil, err
	}
	if o.Distros, err = dealDistros(kind, o.Distros, len(names)); err != nil {
		return nil, err
	}
	f := &Fleet{Kind: kind}
	if err := f.makeDir(o.Dir); err != nil {
		return nil, err
	}
	if err := f.start(ctx, names, o); err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s hosts: %w", kind, err), f.Close())
	}
	return f, nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]{0,61}[A-Za-z0-9])?$`)

func hostNames(o Options) ([]string, error) {
	if o.Hosts < 0 || (o.Hosts > 0 && o.Names != nil && o.Hosts != len(o.Names)) {
		return nil, fmt.Errorf("cannot start %d hosts with %d names", o.Hosts, len(o.Names))
	}
	names := o.Names
	if len(names) == 0 {
		for i := range cmp.Or(o.Hosts, len(o.Distros), 1) {
			names = append(names, fmt.Sprintf("web%d", i+1))
		}
	}
	seen := map[string]bool{}
	for _, name := range names {
		if !hostName.MatchString(name) || seen[name] {
			return nil, fmt.Errorf("host name %q: each must be different, and made of letters, digits, dots and dashes", name)
		}
		seen[name] = true
	}
	return names, nil
}

func (f *Fleet) makeDir(dir string) (err error) {
	if dir == "" {
		dir, err = os.MkdirTemp("", "plan-fleet-")
	} else {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return err
	}
	// Embedded hosts of root's run as another user, who must get through to their folders.
	if err := os.Chmod(dir, 0o711); err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if f.Dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	// If this process is killed, the rack's own janitor must finish with the disks first.
	f.removeDir, err = janitor.Start(`i=0; while [ -d "$1/hosts" ] && [ $((i += 1)) -lt 90 ]; do sleep 1; done; rm -rf "$1"`, f.Dir)
	return err
}

// start takes o with one distro for each name.
func (f *Fleet) start(ctx context.Context, names []string, o Options) (err error) {
	spec := machine.Spec{Dir: filepath.Join(f.Dir, "hosts"), Tools: o.Tools, DemoApp: o.DemoApp, Log: o.Log}
	if spec.Log == nil {
		spec.Log = io.Discard
	}
	if spec.AuthorizedKey, spec.HostKey, err = f.makeKeys(); err != nil {
		return err
	}
	switch f.Kind {
	case SystemHosts:
		f.rack, err = system.NewRack(spec)
	case EmbeddedHosts:
		f.rack, err = embedded.NewRack(spec)
	default:
		err = errors.New("no such kind")
	}
	if err != nil {
		return err
	}
	for i, name := range names {
		host, err := newHost(ctx, f.rack, name, o.Distros[i])
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		host.SetDelay(o.RTT)
		f.Hosts = append(f.Hosts, host)
	}
	if err := f.writeInventories(o.Grains); err != nil {
		return err
	}
	return f.powerOn(ctx)
}

// powerOn boots a few hosts at a time, and stops at the first error.
func (f *Fleet) powerOn(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4 * runtime.NumCPU())
	for _, host := range f.Hosts {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return host.wrap(host.machine.PowerOn())
		})
	}
	return group.Wait()
}

// Host returns the host of that name, or nil.
func (f *Fleet) Host(name string) *Host {
	for _, host := range f.Hosts {
		if host.Name == name {
			return host
		}
	}
	return nil
}

// Close ends the hosts and removes the fleet's folder. Its error includes any
// boot that failed after PowerOn, Crash or Reset.
func (f *Fleet) Close() error {
	f.closing.Do(func() {
		var errs []error
		if f.rack != nil {
			errs = append(errs, f.rack.Close())
		}
		for _, host := range f.Hosts {
			host.closeLinks()
			errs = append(errs, host.Err())
		}
		f.closeErr = errors.Join(append(errs, f.removeDir())...)
	})
	return f.closeErr
}

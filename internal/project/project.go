// Package project loads what one command names: its arguments, roots and
// inventory. It reaches no host.
package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// Setup is what a project is loaded with.
type Setup struct {
	Registry, Runners *modules.Registry
	// Ask, if set, asks the operator for a password.
	Ask func(prompt string) (string, error)
	// SudoPassword serves hosts whose inventory entry has none.
	SudoPassword string
	// Warn is told of what is probably a mistake, until SendWarningsTo.
	Warn  func(message string)
	Needs Needs
}

// Project is a request with its files and hosts loaded.
type Project struct {
	// Request has absolute paths, so that it means the same from any folder.
	Request Request
	Options Options
	Command Command
	// Registry has the functions and states of Python, which is the tree's own code, over the built-in ones.
	Registry *modules.Registry
	Python   *python.Code
	Tree     *sls.Tree
	// Inventory is nil if there is none, and NoInventory says why. A plan with only local steps needs none.
	Inventory   *inventory.Inventory
	NoInventory error
	// Limit is the target of --limit, or nil.
	Limit *inventory.Target

	decrypter            *decrypt.Decrypter
	commands             []decrypt.Command
	pillarMayHaveSecrets func() bool

	// gitCache is set if a root is fetched.
	gitCache string

	sudoPassword string
	// runsSSH: some host is reached through an ssh command.
	runsSSH bool
	warned  sync.Map
	warnTo  atomic.Pointer[func(string)]
}

// Open loads a request.
func Open(ctx context.Context, request Request, s Setup) (*Project, error) {
	var err error
	if request.Options, err = request.Options.withSaltConfig(s.Warn); err != nil {
		return nil, err
	}
	request, searchDirs, err := anchored(request)
	if err != nil {
		return nil, err
	}
	p := &Project{Request: request, Options: request.Options, sudoPassword: s.SudoPassword}
	p.SendWarningsTo(s.Warn)
	if p.commands, err = p.Options.pillarCommands(); err != nil {
		return nil, err
	}
	p.decrypter = decrypt.New(decrypt.Options{GPGHome: p.Options.GPGHome, Dir: request.Dir})
	if err := p.fetchRoots(ctx); err != nil {
		return nil, err
	}
	if p.Tree, err = sls.NewTree(sls.Options{
		Roots: p.Options.Roots, PillarRoots: p.Options.PillarRoots, Warn: p.Warn, Decrypter: p.decrypter,
		StateSyntax: p.master().StateSyntax, FileSyntax: p.master().FileSyntax, MergePillarLists: p.master().MergePillarLists, Labels: p.gitLabels(),
	}); err != nil {
		return nil, err
	}
	p.Python = python.New(p.Tree.PythonFiles(), s.Registry, s.Runners)
	p.Registry, s.Registry = p.Python.Registry, p.Python.Registry
	if p.Command, err = parseCommand(request, s); err != nil {
		return nil, err
	}
	if err := p.openCopy(); err != nil {
		return nil, err
	}
	p.pillarMayHaveSecrets = sync.OnceValue(p.Tree.PillarMayHaveSecrets)
	if file := p.Options.SSHConfig; file != "" && file != "none" {
		if _, err := os.Stat(file); err != nil {
			return nil, fmt.Errorf("--ssh-config: %w", err)
		}
	}
	if err := p.loadInventory(ctx, searchDirs, s.Needs); err != nil {
		return nil, err
	}
	return p, p.askSudoPassword(s.Ask)
}

func (p *Project) loadInventory(ctx context.Context, searchDirs []string, needs Needs) (err error) {
	sources := inventory.Sources{
		Specs: p.Options.Inventory, SearchDirs: searchDirs, Render: p.Tree.RenderPlain, Warn: p.Warn,
		Nodegroups: p.master().Nodegroups, RosterDefaults: p.master().Login,
		VaultPasswordFile: p.Options.VaultPasswordFile, VaultOptional: needs != NeedsAll, SDBOptional: needs == NeedsNone,
	}
	p.Inventory, err = inventory.Load(ctx, sources)
	allEncrypted := needs != NeedsAll && errors.Is(err, inventory.ErrNoVaultPassword)
	// A Vagrantfile that happens to be there must not stop what needs no host, or a check.
	if allEncrypted || errors.Is(err, inventory.ErrNotFound) || (len(p.Options.Inventory) == 0 && errors.Is(err, exec.ErrNotFound)) {
		p.NoInventory = err
		return nil
	} else if err != nil {
		return err
	}
	p.Request.Options.Inventory = p.Inventory.Specs()
	if p.Options.Limit != "" {
		if p.Limit, err = p.Inventory.ParseTarget(p.Options.Limit, ""); err != nil {
			return fmt.Errorf("--limit: %w", err)
		}
		p.warnOfTarget(p.Limit)
	}
	return p.useSSHCommand()
}

func (p *Project) askSudoPassword(ask func(string) (string, error)) (err error) {
	if !p.Options.AskSudoPassword {
		return nil
	}
	if ask == nil {
		return errors.New("--ask-sudo-password needs a terminal; set PLAN_SUDO_PASSWORD instead")
	}
	p.sudoPassword, err = ask("sudo password: ")
	return err
}

// Parallel returns how many hosts may be worked on at once.
func (p *Project) Parallel() int {
	wanted, possible := cmp.Or(p.Options.Parallel, DefaultParallel), sshexec.MaxHosts(p.runsSSH)
	if possible < wanted && p.Inventory != nil && possible < len(p.Inventory.Hosts()) {
		p.Warn(fmt.Sprintf("the limit on open files allows work on only %d hosts at once; raise 'ulimit -n' for more", possible))
	}
	return min(wanted, possible)
}

// SendWarningsTo makes warn the receiver of later warnings.
func (p *Project) SendWarningsTo(warn func(message string)) { p.warnTo.Store(&warn) }

// WarningsReceiver returns what SendWarningsTo was last given.
func (p *Project) WarningsReceiver() func(message string) { return *p.warnTo.Load() }

// Warn tells the operator something once, however many hosts come upon it.
func (p *Project) Warn(message string) {
	if _, told := p.warned.LoadOrStore(message, true); told {
		return
	}
	if warn := *p.warnTo.Load(); warn != nil {
		warn(message)
	}
}

// HostIDs returns those of the whole inventory.
func (p *Project) HostIDs() []string {
	var ids []string
	if p.Inventory != nil {
		for _, host := range p.Inventory.Hosts() {
			ids = append(ids, host.ID())
		}
	}
	return ids
}

// ParseTarget reads a target, and warns of names in it that are no hosts.
func (p *Project) ParseTarget(expression value.Value, targetType string) (*inventory.Target, error) {
	if p.NoInventory != nil {
		return nil, p.NoInventory
	}
	target, err := p.Inventory.ParseTarget(expression, targetType)
	if err == nil {
		p.warnOfTarget(target)
	}
	return target, err
}

func (p *Project) warnOfTarget(target *inventory.Target) {
	if missing := target.Missing(); len(missing) > 0 {
		p.Warn("not in the inventory: " + strings.Join(missing, ", "))
	}
	for _, hint := range target.Hints() {
		p.Warn(hint)
	}
}

// Passwords returns those of all logins.
func (p *Project) Passwords() []string {
	passwords := []string{p.sudoPassword}
	if p.Inventory != nil {
		for _, host := range p.Inventory.Hosts() {
			passwords = append(passwords, host.Endpoint.Password, host.Endpoint.Passphrase, host.Endpoint.SudoPassword)
		}
	}
	return passwords
}

// Endpoint returns the way to a host, with the job's sudo password if it has none.
func (p *Project) Endpoint(host *inventory.Host) sshexec.Endpoint {
	endpoint := host.Endpoint
	endpoint.SudoPassword = cmp.Or(endpoint.SudoPassword, p.sudoPassword)
	return endpoint
}

package engine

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

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/sshexec"
)

// workspace is what a request names, loaded: files, hosts and the means to reach them.
type workspace struct {
	*Engine
	command
	request   Request
	options   Options
	tree      *sls.Tree
	inventory *inventory.Inventory
	// noInventory is why there is none. A plan with only local steps needs none.
	noInventory  error
	limit        *inventory.Target
	sudoPassword string

	warned sync.Map
	// owner is the job that warnings go to, once there is one.
	owner atomic.Pointer[job]
}

func (e *Engine) openWorkspace(ctx context.Context, request Request) (*workspace, error) {
	request, searchDirs, err := anchored(request)
	if err != nil {
		return nil, err
	}
	w := &workspace{Engine: e, request: request, options: request.Options, sudoPassword: e.SudoPassword}
	if w.command, err = parseCommand(request, e.Registry); err != nil {
		return nil, err
	}
	if w.tree, err = sls.NewTree(sls.Options{Roots: w.options.Roots, PillarRoots: w.options.PillarRoots, Warn: w.warn}); err != nil {
		return nil, err
	}
	if file := w.options.SSHConfig; file != "" && file != "none" {
		if _, err := os.Stat(file); err != nil {
			return nil, fmt.Errorf("--ssh-config: %w", err)
		}
	}
	if err := w.loadInventory(ctx, searchDirs); err != nil {
		return nil, err
	}
	return w, w.askSudoPassword()
}

func (w *workspace) loadInventory(ctx context.Context, searchDirs []string) (err error) {
	sources := inventory.Sources{Specs: w.options.Inventory, SearchDirs: searchDirs, Render: w.tree.RenderPlain, Warn: w.warn}
	w.inventory, err = inventory.Load(ctx, sources)
	// A Vagrantfile that happens to be there must not stop what needs no host, or a check.
	if errors.Is(err, inventory.ErrNotFound) || len(w.options.Inventory) == 0 && errors.Is(err, exec.ErrNotFound) {
		w.noInventory = err
		return nil
	} else if err != nil {
		return err
	}
	w.request.Options.Inventory = w.inventory.Specs()
	if w.options.Limit != "" {
		if w.limit, err = w.inventory.ParseTarget(w.options.Limit, ""); err != nil {
			return fmt.Errorf("--limit: %w", err)
		}
	}
	return nil
}

func (w *workspace) askSudoPassword() (err error) {
	if !w.options.AskSudoPassword {
		return nil
	}
	if w.Ask == nil {
		return errors.New("--ask-sudo-password needs a terminal; set PLAN_SUDO_PASSWORD instead")
	}
	w.sudoPassword, err = w.Ask("sudo password: ")
	return err
}

// validate finds the faults that leave a job nothing to do.
func (w *workspace) validate() error {
	if w.request.Command == CommandRun {
		declared, err := Runners().Function(w.function)
		if err != nil {
			return err
		}
		return declared.Check(w.args.Positional, w.args.Named)
	}
	if w.noInventory != nil {
		return w.noInventory
	}
	_, err := w.inventory.ParseTarget(w.request.Target, "")
	return err
}

func (w *workspace) parallel() int { return cmp.Or(w.options.Parallel, DefaultParallel) }

// warn tells the operator something once, however many hosts come upon it.
func (w *workspace) warn(message string) {
	if first, _, _ := strings.Cut(message, "\n"); strings.Contains(first, errNeedsHost.Error()) {
		return // a check came upon a live fact, which is no fault
	}
	if _, told := w.warned.LoadOrStore(message, true); told {
		return
	}
	event := result.Event{Kind: result.Warned, Text: message}
	if j := w.owner.Load(); j != nil {
		event.Text, _, _ = strings.Cut(message, "\n") // the rest may quote a pillar file
		j.emit(j.privacy, event)
	} else if w.Observe != nil {
		w.Observe(event)
	}
}

// passwords returns those of all logins. The job hides them as a whole, so none is ever noted for resume.
func (w *workspace) passwords() []string {
	passwords := []string{w.sudoPassword}
	if w.inventory != nil {
		for _, host := range w.inventory.Hosts() {
			passwords = append(passwords, host.Endpoint.Password, host.Endpoint.Passphrase, host.Endpoint.SudoPassword)
		}
	}
	return passwords
}

func (w *workspace) endpoint(host *inventory.Host) sshexec.Endpoint {
	endpoint := host.Endpoint
	endpoint.SudoPassword = cmp.Or(endpoint.SudoPassword, w.sudoPassword)
	return endpoint
}

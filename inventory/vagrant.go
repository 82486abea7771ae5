package inventory

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

const vagrantfile = "Vagrantfile"

// findVagrantfile looks where vagrant would, and then from each search folder upward.
func findVagrantfile(searchDirs []string) (string, error) {
	starts := slices.Concat([]string{".", "vagrant"}, searchDirs)
	if dir := os.Getenv("VAGRANT_CWD"); dir != "" {
		starts = []string{dir}
	}
	for _, start := range starts {
		for dir, below := absolute(start), ""; dir != below; dir, below = filepath.Dir(dir), dir {
			if path := filepath.Join(dir, vagrantfile); exists(path) {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("there is no Vagrantfile in %s or above it; name one with -i PATH/Vagrantfile", absolute(starts[0]))
}

// readVagrant asks for the states first, as ssh-config stops at the first machine that is not running.
func (l *loader) readVagrant(ctx context.Context, path string) error {
	status, err := runVagrant(ctx, path, "status", "--machine-readable")
	if err != nil {
		return err
	}
	at := value.Origin{File: path}
	var running []string
	for line := range strings.Lines(status) {
		fields := strings.Split(strings.TrimSpace(line), ",")
		if len(fields) < 4 || fields[2] != "state" {
			continue
		}
		name, state := fields[1], fields[3]
		if state == "running" {
			running = append(running, name)
			continue
		}
		l.add(name, at, func(h *Host) error {
			h.Endpoint.Sudo = true
			h.Endpoint.Down = fmt.Sprintf("the Vagrant machine is not running (%s); start it with: vagrant up %s", strings.ReplaceAll(state, "_", " "), name)
			return nil
		})
	}
	if len(running) == 0 {
		return nil
	}
	config, err := runVagrant(ctx, path, append([]string{"ssh-config"}, running...)...)
	if err != nil {
		return err
	}
	blocks := hostBlocks(config)
	for _, name := range running {
		if blocks[name] == nil {
			return fmt.Errorf("vagrant ssh-config says nothing of the running machine %s; try: vagrant reload %[1]s", name)
		}
		l.add(name, at, func(h *Host) error { return applyVagrantBlock(h, blocks[name], at) })
	}
	return nil
}

func runVagrant(ctx context.Context, path string, args ...string) (string, error) {
	env := []string{"VAGRANT_CWD=" + absolute(filepath.Dir(path)), "VAGRANT_CHECKPOINT_DISABLE=1"}
	output, err := runProgram(ctx, env, "vagrant", args...)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("the inventory is %s, but vagrant is not installed (%w); install it, or name another inventory with -i", path, exec.ErrNotFound)
	case err != nil:
		return "", fmt.Errorf("vagrant %s failed for %s (run it there to see more): %w", args[0], path, err)
	}
	return output, nil
}

// hostBlocks returns the lines under each "Host NAME".
func hostBlocks(config string) map[string][]string {
	blocks := map[string][]string{}
	var name string
	for line := range strings.Lines(config) {
		if rest, found := strings.CutPrefix(line, "Host "); found {
			name = strings.TrimSpace(rest)
		} else if strings.HasPrefix(line, " ") && strings.TrimSpace(line) != "" { // plugins print lines of their own
			blocks[name] = append(blocks[name], strings.TrimSpace(line))
		}
	}
	return blocks
}

var vagrantFields = map[string]field{"HostName": setHost, "User": setUser, "Port": setPort}

func applyVagrantBlock(h *Host, lines []string, at value.Origin) error {
	h.Endpoint.Sudo = true
	var options, keys []string
	for _, line := range lines {
		key, rest, _ := strings.Cut(line, " ")
		switch set := vagrantFields[key]; {
		case set != nil:
			if err := set(h, setting{name: key, value: rest, at: at}); err != nil {
				return err
			}
		case key == "IdentityFile":
			keys = append(keys, strings.Trim(rest, `"`))
		default:
			options = append(options, key+"="+rest)
		}
	}
	h.Endpoint.IdentityFiles = keys
	addOptions(h, options...)
	return nil
}

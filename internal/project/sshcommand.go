package project

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// AnchorSSHCommand returns the text of --ssh-command with the path of its program made absolute by anchor.
// A program without a folder is looked for on PATH, and stays as it is.
func AnchorSSHCommand(text string, anchor func(path string) string) (string, error) {
	words, err := shell.Splitter{}.Split(text)
	switch {
	case err != nil:
		return "", err
	case text == "":
		return "", nil
	case len(words) == 0 || words[0] == "":
		return "", errors.New("it names no program")
	case !strings.ContainsAny(words[0], "/"+string(filepath.Separator)):
		return text, nil
	}
	words[0] = anchor(words[0])
	return shell.Join(words...), nil
}

// useSSHCommand gives --ssh-command to the hosts whose inventory entry has none.
func (p *Project) useSSHCommand() error {
	words, err := shell.Splitter{}.Split(p.Options.SSHCommand)
	if err != nil {
		return fmt.Errorf("--ssh-command: %w", err)
	}
	if p.Options.SSHCommand == "none" {
		words = nil
	}
	for _, host := range p.Inventory.Hosts() {
		if host.Endpoint.SSHCommand == nil {
			host.Endpoint.SSHCommand = words
		}
		p.runsSSH = p.runsSSH || len(host.Endpoint.SSHCommand) > 0
	}
	return nil
}

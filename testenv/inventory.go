package testenv

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

// makeKeys writes the users' key, and returns what the hosts need.
func (f *Fleet) makeKeys() (authorizedKey, hostKey []byte, err error) {
	userKey, authorizedKey, err := newKey()
	if err != nil {
		return nil, nil, err
	}
	hostKey, publicHostKey, err := newKey()
	if err != nil {
		return nil, nil, err
	}
	f.HostKey = strings.TrimSpace(string(publicHostKey))
	f.KeyFile = filepath.Join(f.Dir, "id")
	return authorizedKey, hostKey, errors.Join(write(f.KeyFile, string(userKey)), write(f.KeyFile+".pub", string(authorizedKey)))
}

func newKey() (private, public []byte, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(block), ssh.MarshalAuthorizedKey(signer.PublicKey()), nil
}

func (f *Fleet) writeInventories(grains map[string]map[string]string) error {
	f.Roster = filepath.Join(f.Dir, "roster.yaml")
	f.SudoRoster = filepath.Join(f.Dir, "roster-sudo.yaml")
	f.SSHConfig = filepath.Join(f.Dir, "ssh_config")
	f.Home = filepath.Join(f.Dir, "home")
	f.KnownHosts = filepath.Join(f.Home, ".ssh", "known_hosts")

	var roster, sudoRoster, config, known strings.Builder
	for _, h := range f.Hosts {
		entry := fmt.Sprintf("%s:\n  host: %s\n  port: %d\n  priv: %s\n%s", yamlText(h.Name), h.Address, h.Port, yamlText(f.KeyFile), yamlGrains(grains[h.Name]))
		roster.WriteString(entry + "  user: root\n")
		sudoRoster.WriteString(entry + "  user: ops\n  " + h.Distro.becomeKey() + "\n")
		fmt.Fprintf(&config, "Host %s\n  HostName %s\n  Port %d\n", h.Name, h.Address, h.Port)
		fmt.Fprintf(&known, "[%s]:%d %s\n", h.Address, h.Port, f.HostKey)
	}
	fmt.Fprintf(&config, "Host *\n  User root\n  IdentityFile \"%s\"\n  UserKnownHostsFile \"%s\"\n", f.KeyFile, f.KnownHosts)
	return errors.Join(write(f.Roster, roster.String()), write(f.SudoRoster, sudoRoster.String()),
		write(f.SSHConfig, config.String()), write(f.KnownHosts, known.String()))
}

func yamlGrains(grains map[string]string) string {
	if len(grains) == 0 {
		return ""
	}
	text := "  grains:\n"
	for _, name := range slices.Sorted(maps.Keys(grains)) {
		text += fmt.Sprintf("    %s: %s\n", yamlText(name), yamlText(grains[name]))
	}
	return text
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z/][\w./-]*$`)
	yamlWord  = regexp.MustCompile(`(?i)^(yes|no|on|off|true|false|null)$`)
)

func yamlText(s string) string {
	if plainText.MatchString(s) && !yamlWord.MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}

func write(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

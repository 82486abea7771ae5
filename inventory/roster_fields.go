package inventory

import (
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/sshexec"
)

var rosterFields = map[string]field{
	"host":            setHost,
	"user":            setUser,
	"port":            setPort,
	"passwd":          setPassword,
	"priv":            setKeys,
	"priv_passwd":     setPassphrase,
	"timeout":         setTimeout,
	"sudo":            setSudo,
	"sudo_user":       setSudoUser,
	"sudo_password":   setSudoPassword,
	"become":          setBecome,
	"become_exe":      setBecomeExe,
	"become_flags":    setBecomeFlags,
	"tty":             setTTY,
	"identities_only": setIdentitiesOnly,
	"ssh_options":     setSSHOptions,
	"ssh_command":     setSSHCommand,
	"winrm":           setWinRM,
	"groups":          setGroups,
	"grains":          setGrains,
	"pillar":          setPillar,
	"mine_functions":  setMineFunctions,
	"minion_opts":     setMinionOpts,
}

// Salt's keys that do nothing here. Those marked true would have changed what a
// state does, so the user is told.
var idleRosterKeys = map[string]bool{
	"cmd_umask": true, "set_path": true, "remote_port_forwards": true,
	"ssh_pre_flight": true, "ssh_pre_hook": true, "ssh_pre_flight_args": false,
	"thin_dir": false, "disable_wipe": false, "wipe": false, "mine": false, "relenv": false,
	"ssh_python_env": false, "ssh_ext_alternatives": false,
	"keepalive": false, "keepalive_interval": false, "keepalive_count_max": false,
}

var becomeMethods = []string{"sudo", "doas", "su"}

// setBecome takes a program, or true or false as "sudo" does.
func setBecome(h *Host, s setting) error {
	method, err := s.text()
	switch {
	case err != nil:
		return err
	case slices.Contains(becomeMethods, method):
		h.Endpoint.Sudo, h.Endpoint.Become = true, method
	case setSudo(h, s) != nil:
		return s.errorf("must be sudo, doas, su or false, not %q", method)
	}
	return nil
}

func setIdentitiesOnly(h *Host, s setting) error {
	only, err := s.boolean()
	addOptions(h, map[bool]string{true: "IdentitiesOnly=yes", false: "IdentitiesOnly=no"}[only])
	return err
}

func setSSHOptions(h *Host, s setting) error {
	options, err := s.texts()
	if err != nil {
		return err
	}
	return addCheckedOptions(h, s, options)
}

func addCheckedOptions(h *Host, s setting, options []string) error {
	if err := (sshexec.Endpoint{SSHOptions: options}).CheckOptions(); err != nil {
		return errorAt(s.at, "%s: %w (an option that only your own ssh takes can go in ssh_command or --ssh-command)", s.name, err)
	}
	addOptions(h, options...)
	return nil
}

func setWinRM(h *Host, s setting) error {
	winrm, err := s.boolean()
	if winrm {
		h.Endpoint.Down = "the roster sets winrm, and plan connects only by SSH"
	}
	return err
}

func setGroups(h *Host, s setting) error {
	items, err := s.texts()
	for _, item := range items {
		h.Groups = append(h.Groups, strings.Fields(strings.ReplaceAll(item, ",", " "))...)
	}
	return err
}

func setGrains(h *Host, s setting) error { return mergeInto(h.Grains, s) }

func setPillar(h *Host, s setting) error { return mergeInto(h.Pillar, s) }

func setMineFunctions(h *Host, s setting) error { return mergeInto(h.MineFunctions, s) }

func mergeInto(dst *value.Map, s setting) error {
	s.value = asTyped(s.value, s.at)
	src, err := s.mapping()
	for key := range src.All() {
		if shared, has := dst.Get(key); has { // Merge would change what other hosts have too
			dst.Set(key, value.Clone(shared))
		}
	}
	if src != nil {
		value.Merge(dst, src, false)
	}
	return err
}

// setMinionOpts takes the options that mean something without a minion.
func setMinionOpts(h *Host, s setting) error {
	options, err := s.mapping()
	if err != nil {
		return err
	}
	fields := map[string]field{"grains": setGrains, "pillar": setPillar, "mine_functions": setMineFunctions}
	for key := range options.All() {
		option := settingOf(options, key)
		if set := fields[option.name]; set != nil {
			err = set(h, option)
		} else if hint := suggest.Hint(option.name, []string{"grains"}); hint != "" {
			err = errorAt(option.at, "minion_opts has the unknown key '%s'%s", option.name, hint)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

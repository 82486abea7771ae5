package inventory

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
)

// connectionVars are Ansible's variables for a connection. Of the names for one
// thing, the last that is set wins, as in Ansible's plugins.
var connectionVars = []struct {
	names   []string
	set     field
	wording wording
}{
	{[]string{"ansible_host", "ansible_ssh_host"}, setHost, addressWording},
	{[]string{"ansible_port", "ansible_ssh_port"}, setPort, otherWording},
	{[]string{"ansible_user", "ansible_ssh_user"}, setUser, wordWording},
	{[]string{"ansible_password", "ansible_ssh_pass", "ansible_ssh_password"}, setPassword, passwordWording},
	{[]string{"ansible_private_key_file", "ansible_ssh_private_key_file"}, setKeys, wordWording},
	{[]string{"ansible_private_key_passphrase", "ansible_ssh_private_key_passphrase"}, setPassphrase, passwordWording},
	{[]string{"ansible_timeout", "ansible_ssh_timeout"}, setTimeout, otherWording},
	{[]string{"ansible_sudo", "ansible_become"}, setSudo, otherWording},
	{[]string{"ansible_become_method"}, setBecomeMethod, otherWording},
	{[]string{"ansible_become_user", "ansible_sudo_user", "ansible_doas_user", "ansible_su_user"}, setSudoUser, wordWording},
	{[]string{"ansible_become_password", "ansible_become_pass", "ansible_sudo_pass", "ansible_doas_pass", "ansible_su_pass"}, setSudoPassword, passwordWording},
	{[]string{"ansible_become_exe", "ansible_sudo_exe", "ansible_doas_exe", "ansible_su_exe"}, setBecomeExe, otherWording},
	{[]string{"ansible_become_flags", "ansible_sudo_flags", "ansible_doas_flags", "ansible_su_flags"}, setBecomeFlags, otherWording},
	{[]string{"ansible_connection"}, setConnection, otherWording},
	{[]string{"ansible_ssh_executable"}, setSSHCommand, otherWording},
	// Each of these goes ahead of the one before, which gives the order of Ansible's ssh command.
	{[]string{"ansible_ssh_extra_args"}, setSSHArguments, otherWording},
	{[]string{"ansible_ssh_common_args"}, setSSHArguments, otherWording},
	{[]string{"ansible_host_key_checking", "ansible_ssh_host_key_checking"}, setHostKeyChecking, otherWording},
	{[]string{"ansible_ssh_args"}, setSSHArguments, otherWording},
}

// lookalikeVars are Ansible's own variables that resemble those above, without the prefix.
var lookalikeVars = strings.Fields(`scp_extra_args sftp_extra_args private_key ssh_private_key`)

var secretVar = regexp.MustCompile(`(?i)^ansible_(.*_)?(pass|passwd|password|passphrase|private_key|secret|secret_key|token)$`)

func (l *loader) addAnsibleHosts(ctx context.Context) error {
	hosts, err := l.graph.Hosts()
	if err != nil || len(hosts) == 0 {
		return err
	}
	for _, name := range l.graph.GroupNames() {
		l.inv.groups.Listed[name] = true
	}
	b := &ansibleBuilder{
		templates: &templates{loader: l, ctx: ctx, env: ansible.NewEnvironment(), parsed: map[string]*template{}, hosts: hosts},
		isSecret:  map[string]bool{}, shared: map[value.Value]grain{},
	}
	l.layers = slices.Grow(l.layers, len(hosts))
	for i := range hosts {
		source := &hosts[i]
		l.layers = append(l.layers, layer{source.Name, source.At, source.Source, func(h *Host) error {
			h.Groups = append(h.Groups, source.Groups...)
			vars := varsOf(source)
			if err := b.connect(h, vars); err != nil {
				return err
			}
			b.addGrains(h, vars)
			return nil
		}})
	}
	return nil
}

// An ansibleBuilder turns variables into logins and grains.
type ansibleBuilder struct {
	*templates
	// isSecret has an answer for each name of a variable that was seen.
	isSecret map[string]bool
	// shared holds the lists and maps that were seen, so that a group's are gone through once, not for each host.
	shared map[value.Value]grain
}

// A grain is a variable's value, as far as that is the same for every host.
type grain struct {
	value                  value.Value
	encrypted, hasTemplate bool
}

func (b *ansibleBuilder) grainOf(s setting) grain {
	switch v := s.value.(type) {
	case *value.Map, *value.List:
		if _, seen := b.shared[v]; !seen {
			b.shared[v] = grain{asTyped(v, s.at), ansible.IsEncrypted(v), len(b.secrets) > 0 && isTemplate(value.Repr(v))}
		}
		return b.shared[v]
	case string:
		return grain{s.value, ansible.IsEncrypted(s.value), isTemplate(v)}
	}
	return grain{value: asTyped(s.value, s.at)}
}

func (b *ansibleBuilder) addGrains(h *Host, v *hostVars) {
	for key := range v.vars.All() {
		s := settingOf(v.vars, key)
		if _, seen := b.isSecret[s.name]; !seen && strings.HasPrefix(strings.ToLower(s.name), "ansible_") {
			b.isSecret[s.name] = secretVar.MatchString(s.name)
			b.warnIfMisspelt(s)
		}
		switch g := b.grainOf(s); {
		case b.isSecret[s.name] || slices.Contains(v.secret, s.name):
		case g.encrypted:
			b.warn(s.errorf("%w; it is left out", ErrNoVaultPassword).Error())
		case g.hasTemplate && len(b.secrets) > 0:
			h.Grains.SetAt(key, asTyped(b.withSecretsFilledIn(v, s), s.at), v.vars.KeyOrigin(key), s.at)
		default:
			h.Grains.SetAt(key, g.value, v.vars.KeyOrigin(key), s.at)
		}
	}
}

// warnIfMisspelt only warns, as a variable may have any name. The prefix is left
// out of the comparison, where it would make all of Ansible's names look alike.
func (l *loader) warnIfMisspelt(s setting) {
	var known []string
	for _, variable := range connectionVars {
		for _, name := range variable.names {
			known = append(known, strings.TrimPrefix(name, "ansible_"))
		}
	}
	nearest := suggest.Nearest(strings.TrimPrefix(strings.ToLower(s.name), "ansible_"), append(known, lookalikeVars...))
	if nearest != "" && "ansible_"+nearest != s.name {
		l.warn(s.errorf("is not a connection variable; did you mean 'ansible_%s'?", nearest).Error())
	}
}

// hostVars are the variables of one host.
type hostVars struct {
	*ansible.Host
	vars *value.Map
	// secret names the variables that a password was made from.
	secret []string
}

func varsOf(h *ansible.Host) *hostVars { return &hostVars{Host: h, vars: h.Vars()} }

func (b *ansibleBuilder) connect(h *Host, v *hostVars) error {
	if v.vars.Len() == 0 {
		return nil
	}
	for _, variable := range connectionVars {
		var s setting
		for _, name := range variable.names {
			if found, _ := v.vars.Get(name); found != nil && !isForOtherMethod(name, h) {
				s = settingOf(v.vars, name)
			}
		}
		if s.value == nil {
			continue
		}
		s, err := b.render(v, s, variable.wording == passwordWording)
		switch {
		case b.passOver(err):
			h.Endpoint.Down, err = "its "+s.name+" could not be read", nil
		case err == nil && s.value != nil:
			b.warnIfLiteral(s, variable.wording, ansibleEnvironment)
			err = variable.set(h, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func setConnection(h *Host, s setting) error {
	kind, err := s.text()
	switch strings.TrimPrefix(kind, "ansible.builtin.") {
	case "ssh", "smart", "paramiko", "paramiko_ssh":
	default:
		h.Endpoint.Down = "its ansible_connection is " + value.Repr(kind) + ", and plan connects only by SSH"
	}
	return err
}

func setBecomeMethod(h *Host, s setting) error {
	method, err := s.text()
	// The name may start with its collection, as in community.general.doas.
	if short := method[strings.LastIndex(method, ".")+1:]; slices.Contains(becomeMethods, short) {
		h.Endpoint.Become = short
	} else if h.Endpoint.Sudo {
		h.Endpoint.Down = "its ansible_become_method is " + value.Repr(method) + ", and plan knows only sudo, doas and su"
	}
	return err
}

// isForOtherMethod reports whether a variable is like ansible_su_user on a host that uses sudo.
func isForOtherMethod(name string, h *Host) bool {
	method, _, more := strings.Cut(strings.TrimPrefix(name, "ansible_"), "_")
	return more && slices.Contains(becomeMethods, method) && method != cmp.Or(h.Endpoint.Become, "sudo")
}

func setHostKeyChecking(h *Host, s setting) error {
	check, err := s.boolean()
	if !check {
		addOptions(h, "StrictHostKeyChecking=no")
	}
	return err
}

// The flags of ssh that take a value, as the options that they stand for.
var sshFlags = map[byte]string{'J': "ProxyJump", 'i': "IdentityFile", 'p': "Port", 'l': "User", 'c': "Ciphers", 'm': "MACs", 'F': "Include"}

// The flags without a value that matter to an ssh command. The built-in client passes over these options.
var sshSwitches = map[rune][]string{
	'C': {"Compression=yes"}, 'A': {"ForwardAgent=yes"}, 'a': {"ForwardAgent=no"},
	'K': {"GSSAPIAuthentication=yes", "GSSAPIDelegateCredentials=yes"}, 'k': {"GSSAPIDelegateCredentials=no"},
}

func setSSHArguments(h *Host, s setting) error {
	text, err := s.text()
	if err != nil {
		return err
	}
	words, err := ansible.SplitWords(text, false)
	if err != nil {
		return errorAt(s.at, "%s: %w", s.name, err)
	}
	var options []string
	for i := 0; i < len(words); i++ {
		word := words[i]
		// These flags are about the terminal, logging, compression and forwarding.
		if len(word) > 1 && word[0] == '-' && strings.Trim(word[1:], "CqvtTxXYaAkK") == "" {
			for _, flag := range word[1:] {
				options = append(options, sshSwitches[flag]...)
			}
			continue
		}
		if word == "-4" || word == "-6" {
			options = append(options, map[string]string{"-4": "AddressFamily=inet", "-6": "AddressFamily=inet6"}[word])
			continue
		}
		if len(word) < 2 || word[0] != '-' || (word[1] != 'o' && sshFlags[word[1]] == "") || (len(word) == 2 && i+1 == len(words)) {
			return s.errorf("has %q, which plan cannot use; write it as -o Key=value, or pass it with --ssh-command", word)
		}
		argument := word[2:]
		if argument == "" {
			i++
			argument = words[i]
		}
		options = append(options, flagOption(word[1], argument, s))
	}
	return addCheckedOptions(h, s, options)
}

func flagOption(flag byte, argument string, s setting) string {
	switch flag {
	case 'o':
		return argument
	case 'i', 'F':
		return sshFlags[flag] + `="` + s.path(argument) + `"`
	}
	return sshFlags[flag] + "=" + argument
}

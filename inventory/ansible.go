package inventory

import (
	"cmp"
	"os"
	"path/filepath"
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
	names []string
	set   field
}{
	{[]string{"ansible_host", "ansible_ssh_host"}, setHost},
	{[]string{"ansible_port", "ansible_ssh_port"}, setPort},
	{[]string{"ansible_user", "ansible_ssh_user"}, setUser},
	{[]string{"ansible_password", "ansible_ssh_pass", "ansible_ssh_password"}, setPassword},
	{[]string{"ansible_private_key_file", "ansible_ssh_private_key_file"}, setKeys},
	{[]string{"ansible_private_key_passphrase", "ansible_ssh_private_key_passphrase"}, setPassphrase},
	{[]string{"ansible_timeout", "ansible_ssh_timeout"}, setTimeout},
	{[]string{"ansible_sudo", "ansible_become"}, setSudo},
	{[]string{"ansible_become_method"}, setBecomeMethod},
	{[]string{"ansible_become_user", "ansible_sudo_user", "ansible_doas_user", "ansible_su_user"}, setSudoUser},
	{[]string{"ansible_become_password", "ansible_become_pass", "ansible_sudo_pass", "ansible_doas_pass", "ansible_su_pass"}, setSudoPassword},
	{[]string{"ansible_become_exe", "ansible_sudo_exe", "ansible_doas_exe", "ansible_su_exe"}, setBecomeExe},
	{[]string{"ansible_become_flags", "ansible_sudo_flags", "ansible_doas_flags", "ansible_su_flags"}, setBecomeFlags},
	{[]string{"ansible_connection"}, setConnection},
	{[]string{"ansible_ssh_executable"}, setSSHCommand},
	// Each of these goes ahead of the one before, which gives the order of Ansible's ssh command.
	{[]string{"ansible_ssh_extra_args"}, setSSHArguments},
	{[]string{"ansible_ssh_common_args"}, setSSHArguments},
	{[]string{"ansible_host_key_checking", "ansible_ssh_host_key_checking"}, setHostKeyChecking},
	{[]string{"ansible_ssh_args"}, setSSHArguments},
}

// lookalikeVars are Ansible's own variables that resemble those above, without the prefix.
var lookalikeVars = strings.Fields(`scp_extra_args sftp_extra_args private_key ssh_private_key`)

var secretVar = regexp.MustCompile(`(?i)^ansible_(.*_)?(pass|passwd|password|passphrase|private_key|secret|secret_key|token)$`)

func (l *loader) addAnsibleHosts() error {
	hosts, err := l.graph.Hosts()
	if err != nil {
		return err
	}
	if len(hosts) > 0 {
		for _, name := range l.graph.GroupNames() {
			l.inv.groups.Listed[name] = true
		}
	}
	checked := map[string]bool{}
	for _, source := range hosts {
		l.layers = append(l.layers, layer{source.Name, source.At, source.Source, func(h *Host) error {
			h.Groups = append(h.Groups, source.Groups...)
			vars := hostVars{Host: source, secret: map[string]bool{}, leftOutFiles: l.graph.LeftOutFiles}
			if err := l.connect(h, vars); err != nil {
				return err
			}
			l.addGrains(h, vars, checked)
			return nil
		}})
	}
	return nil
}

func (l *loader) addGrains(h *Host, vars hostVars, checked map[string]bool) {
	for key := range vars.Vars.All() {
		s := settingOf(vars.Vars, key)
		isAnsibles := strings.HasPrefix(strings.ToLower(s.name), "ansible_")
		if isAnsibles && !checked[s.name] {
			checked[s.name] = true
			l.warnIfMisspelt(s)
		}
		switch {
		case vars.secret[s.name] || (isAnsibles && secretVar.MatchString(s.name)):
		case ansible.IsEncrypted(s.value):
			l.warn(s.errorf("%w; it is left out", ErrNoVaultPassword).Error())
		default:
			h.Grains.SetAt(key, asTyped(l.withSecretsFilledIn(vars, s), s.at), vars.Vars.KeyOrigin(key), s.at)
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

// hostVars reads the variables of one host.
type hostVars struct {
	ansible.Host
	// secret holds the variables that a password was made from.
	secret map[string]bool
	// leftOutFiles says that a missing variable may be in a file that could not be decrypted.
	leftOutFiles bool
}

func (l *loader) connect(h *Host, v hostVars) error {
	for _, variable := range connectionVars {
		var s setting
		for _, name := range variable.names {
			if found, _ := v.Vars.Get(name); found != nil && !isForOtherMethod(name, h) {
				s = settingOf(v.Vars, name)
			}
		}
		if s.value == nil {
			continue
		}
		s, err := v.expand(s, secretVar.MatchString(s.name), 0)
		if l.passOver(err) {
			h.Endpoint.Down = "its " + s.name + " could not be read"
			continue
		} else if err != nil {
			return err
		}
		if err := variable.set(h, s); err != nil {
			return err
		}
	}
	return nil
}

const (
	maxReferenceDepth = 10
	maxExpandedLength = 1 << 16
)

var reference = regexp.MustCompile(`\{\{\s*(?:(\w+)|lookup\(\s*['"](?:ansible\.builtin\.)?env['"]\s*,\s*['"](\w+)['"]\s*\))\s*\}\}|\{\{.*\}\}|\{%.*%\}`)

// expand fills in the two templates that connection variables commonly hold:
// {{ name }} and {{ lookup('env', 'NAME') }}.
func (v hostVars) expand(s setting, secret bool, depth int) (setting, error) {
	if ansible.IsEncrypted(s.value) {
		return s, s.errorf("%w", ErrNoVaultPassword)
	}
	text, ok := s.value.(string)
	if !ok || !strings.Contains(text, "{") {
		return s, nil
	}
	var expanded strings.Builder
	end := 0
	for _, span := range reference.FindAllStringIndex(text, -1) {
		part, err := v.lookUp(s, reference.FindStringSubmatch(text[span[0]:span[1]]), secret, depth)
		if err != nil {
			return s, err
		}
		expanded.WriteString(text[end:span[0]] + part)
		if end = span[1]; expanded.Len() > maxExpandedLength {
			return s, s.errorf("expands to more than %d bytes", maxExpandedLength)
		}
	}
	s.value = expanded.String() + text[end:]
	return s, nil
}

func (v hostVars) lookUp(s setting, parts []string, secret bool, depth int) (string, error) {
	switch name, environment := parts[1], parts[2]; {
	case environment != "":
		return os.Getenv(environment), nil
	case name == "":
		return "", s.errorf("holds a template that plan cannot expand; only {{ name }} and {{ lookup('env', 'NAME') }} work here")
	case name == "inventory_hostname":
		return v.Name, nil
	case name == "inventory_hostname_short":
		short, _, _ := strings.Cut(v.Name, ".")
		return short, nil
	case name == "inventory_dir":
		return absolute(filepath.Dir(v.At.File)), nil
	case !v.Vars.Has(name) && v.leftOutFiles:
		return "", s.errorf("refers to '%s', which may be in a file that %w", name, ErrNoVaultPassword)
	case !v.Vars.Has(name):
		return "", s.errorf("refers to '%s', which host %s does not have", name, v.Name)
	case depth >= maxReferenceDepth:
		return "", s.errorf("refers to itself, or through more than %d variables", maxReferenceDepth)
	default:
		v.secret[name] = v.secret[name] || secret
		inner, err := v.expand(settingOf(v.Vars, name), secret, depth+1)
		if err != nil {
			return "", err
		}
		return inner.text()
	}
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

package inventory

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/duration"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/sshexec"
)

const curlyQuotes = "“”‘’„"

// A setting is one key of a roster entry, or one Ansible variable. Its errors
// never show the value of a secret.
type setting struct {
	name  string
	value value.Value
	at    value.Origin
	// dir is the folder that relative paths start from.
	dir string
	// unread is set if the value has a stand-in for a secret that could not be had.
	unread bool
}

func settingOf(m *value.Map, key value.Value) setting {
	v, _ := m.Get(key)
	keyAt, at := m.KeyOrigin(key), m.Origin(key)
	if keyAt.Line != 0 {
		at.File, at.Line = keyAt.File, keyAt.Line
	}
	return setting{name: value.Text(key, keyAt), value: v, at: at, dir: filepath.Dir(at.File)}
}

func (s setting) errorf(format string, args ...any) error {
	return errorAt(s.at, "%s "+format, append([]any{s.name}, args...)...)
}

// text returns a scalar as it was written, so that 0123 and no stay what they are.
func (s setting) text() (string, error) {
	switch s.value.(type) {
	case *value.Map, *value.List:
		if s.at.Spelling == "" {
			return "", s.errorf("must be one value, not a list or a mapping; quote it if it holds brackets or ': '")
		}
	}
	text := value.Text(s.value, s.at)
	if strings.IndexAny(text, curlyQuotes) == 0 {
		return "", s.errorf("begins with a curly quote; use straight quotes (\" or ')")
	}
	return text, nil
}

// texts takes a list of scalars, or one alone.
func (s setting) texts() ([]string, error) {
	list, ok := s.value.(*value.List)
	if !ok {
		text, err := s.text()
		return []string{text}, err
	}
	texts := make([]string, list.Len())
	for i, item := range list.Items {
		at := list.Origin(i)
		if at.Line == 0 {
			at.File, at.Line = s.at.File, s.at.Line
		}
		var err error
		if texts[i], err = (setting{name: "an item of " + s.name, value: item, at: at}).text(); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// words takes a list, or text that it splits as a shell would.
func (s setting) words() ([]string, error) {
	texts, err := s.texts()
	if _, isList := s.value.(*value.List); isList || err != nil {
		return texts, err
	}
	words, err := shell.Splitter{}.Split(texts[0])
	if err != nil {
		return nil, errorAt(s.at, "%s: %w", s.name, err)
	}
	return words, nil
}

// sshCommand returns an empty list, and not nil, for "none": that asks for the built-in client.
func (s setting) sshCommand() ([]string, error) {
	words, err := s.words()
	switch {
	case err != nil:
		return nil, err
	case len(words) == 0 || words[0] == "":
		return nil, s.errorf("names no program; write 'ssh', or 'none' for the built-in client")
	case len(words) == 1 && words[0] == "none":
		return []string{}, nil
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(words[0], "~/") {
		words[0] = home + words[0][1:]
	} else if strings.ContainsAny(words[0], "/"+string(filepath.Separator)) {
		words[0] = s.path(words[0])
	}
	return words, nil
}

func (s setting) boolean() (bool, error) {
	text, err := s.text()
	switch strings.ToLower(text) {
	case "true", "yes", "on", "y", "1":
		return true, nil
	case "false", "no", "off", "n", "0":
		return false, nil
	}
	if err == nil {
		err = s.errorf("must be true or false, not %q", text)
	}
	return false, err
}

func (s setting) mapping() (*value.Map, error) {
	m, ok := s.value.(*value.Map)
	if !ok && s.value != nil {
		return nil, s.errorf("must be a mapping, as in 'key: value'")
	}
	return m, nil
}

// A field stores one setting in a host.
type field func(*Host, setting) error

// endpointField reads a setting with read, and stores it where at points.
func endpointField[T any](read func(setting) (T, error), at func(*sshexec.Endpoint) *T) field {
	return func(h *Host, s setting) (err error) {
		*at(&h.Endpoint), err = read(s)
		return err
	}
}

var (
	setHost         = endpointField(setting.address, func(e *sshexec.Endpoint) *string { return &e.Host })
	setUser         = endpointField(setting.trimmed, func(e *sshexec.Endpoint) *string { return &e.User })
	setPort         = endpointField(setting.port, func(e *sshexec.Endpoint) *int { return &e.Port })
	setKeys         = endpointField(setting.keyFiles, func(e *sshexec.Endpoint) *[]string { return &e.IdentityFiles })
	setPassphrase   = endpointField(setting.secret, func(e *sshexec.Endpoint) *string { return &e.Passphrase })
	setPassword     = endpointField(setting.secret, func(e *sshexec.Endpoint) *string { return &e.Password })
	setSudo         = endpointField(setting.boolean, func(e *sshexec.Endpoint) *bool { return &e.Sudo })
	setSudoUser     = endpointField(setting.trimmed, func(e *sshexec.Endpoint) *string { return &e.SudoUser })
	setSudoPassword = endpointField(setting.secret, func(e *sshexec.Endpoint) *string { return &e.SudoPassword })
	setBecomeExe    = endpointField(setting.words, func(e *sshexec.Endpoint) *[]string { return &e.BecomeExe })
	setBecomeFlags  = endpointField(setting.words, func(e *sshexec.Endpoint) *[]string { return &e.BecomeFlags })
	setSSHCommand   = endpointField(setting.sshCommand, func(e *sshexec.Endpoint) *[]string { return &e.SSHCommand })
	setTTY          = endpointField(setting.boolean, func(e *sshexec.Endpoint) *bool { return &e.TTY })
	setTimeout      = endpointField(setting.seconds, func(e *sshexec.Endpoint) *time.Duration { return &e.Timeout })
)

func (s setting) trimmed() (string, error) {
	text, err := s.text()
	return strings.TrimSpace(text), err
}

func (s setting) address() (string, error) {
	text, err := s.trimmed()
	if err != nil {
		return "", err
	}
	if err := checkName(s.name, text); err != nil {
		return "", errorAt(s.at, "%w", err)
	}
	if strings.Count(text, ":") == 1 || strings.Contains(text, "]:") || strings.Contains(text, "/") {
		return "", s.errorf("must be only a name or an address, not %q; the port has a setting of its own", text)
	}
	return strings.Trim(text, "[]"), nil
}

func (s setting) secret() (string, error) {
	text, err := s.text()
	if strings.HasPrefix(text, sdbScheme) {
		return "", s.errorf("is an sdb:// address, which only a roster may hold; use {{ lookup('env', 'NAME') }}")
	}
	return text, err
}

func (s setting) port() (int, error) {
	text, err := s.text()
	if err != nil {
		return 0, err
	}
	// Data tools write 22.0 for a column that has gaps.
	port, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(text), ".0"))
	if err != nil || port < 1 || port > 65535 {
		return 0, s.errorf("must be a number from 1 to 65535, not %q", text)
	}
	return port, nil
}

func (s setting) seconds() (time.Duration, error) {
	text, err := s.text()
	if err != nil {
		return 0, err
	}
	span, ok := duration.Parse(text)
	if !ok {
		return 0, s.errorf("must be a number of seconds or a time such as 1m, not %q", text)
	}
	return span, nil
}

func (s setting) keyFiles() ([]string, error) {
	names, err := s.texts()
	var paths []string
	for _, name := range names {
		// Salt's word for "no key file: use the agent".
		if name != "agent-forwarding" && name != "" {
			paths = append(paths, s.path(name))
		}
	}
	return paths, err
}

// path looks for a relative path beside the inventory, then in the working
// folder, which is where Salt and Ansible look.
func (s setting) path(name string) string {
	if filepath.IsAbs(name) || strings.HasPrefix(name, "~") {
		return name
	}
	if beside := filepath.Join(s.dir, name); exists(beside) {
		name = beside
	}
	return absolute(name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// absolute leaves the path as it is if the working folder is gone; opening it then says so.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// addOptions puts options ahead of those of earlier sources, as for ssh the first value wins.
func addOptions(h *Host, options ...string) {
	h.Endpoint.SSHOptions = append(options[:len(options):len(options)], h.Endpoint.SSHOptions...)
}

var looksLikeVersion = regexp.MustCompile(`^(0\d+|\d+\.\d+|\d+(:\d+)+)$`)

// asTyped keeps a number as text where the number would read differently, as 1.10
// and 010 do. Targets compare with these values as text.
func asTyped(v value.Value, at value.Origin) value.Value {
	switch v := v.(type) {
	case int, float64:
		if at.Spelling != "" && value.Str(v) != at.Spelling && looksLikeVersion.MatchString(at.Spelling) {
			return at.Spelling
		}
	case *value.List:
		list := value.ListWithRoom(v.Len())
		for i, item := range v.Items {
			list.AppendAt(asTyped(item, v.Origin(i)), v.Origin(i))
		}
		return list
	case *value.Map:
		m := value.NewMap()
		for key, item := range v.All() {
			m.SetAt(key, asTyped(item, v.Origin(key)), v.KeyOrigin(key), v.Origin(key))
		}
		return m
	}
	return v
}

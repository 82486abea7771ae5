package sshconfig

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"unicode"
)

// Local is what the configuration can know about the machine that it is read on.
type Local struct {
	Home, User, UID, Hostname string
	// SystemDir holds ssh_config and ssh_known_hosts.
	SystemDir string
	// LookupHost serves CanonicalizeHostname.
	LookupHost func(ctx context.Context, name string) ([]string, error)
}

// CurrentLocal describes this process. Unlike in ssh, $HOME wins over the password database.
func CurrentLocal() Local {
	l := Local{
		User: cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME")), UID: strconv.Itoa(os.Getuid()),
		SystemDir: "/etc/ssh", LookupHost: net.DefaultResolver.LookupHost,
	}
	// Each of these may be missing in a container, and only some settings need it.
	l.Home, _ = os.UserHomeDir()
	l.Hostname, _ = os.Hostname()
	if account, err := user.Current(); err == nil {
		l.User, l.Home = account.Username, cmp.Or(l.Home, account.HomeDir)
	}
	if runtime.GOOS == "windows" {
		l.User = l.User[strings.LastIndex(l.User, `\`)+1:]
		l.SystemDir = filepath.Join(os.Getenv("ProgramData"), "ssh")
	}
	return l
}

// ExpandTilde expands a leading ~ or ~user.
func (l Local) ExpandTilde(path string) string {
	if !strings.HasPrefix(path, "~") {
		return path
	}
	name, rest, _ := strings.Cut(filepath.ToSlash(path[1:]), "/")
	if name == "" {
		return filepath.Join(l.Home, rest)
	}
	if account, err := user.Lookup(name); err == nil {
		return filepath.Join(account.HomeDir, rest)
	}
	return path
}

// ShellCommand prepares a command of the user's configuration.
func ShellCommand(ctx context.Context, command string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		return exec.CommandContext(ctx, "cmd", "/c", command)
	}
	// ssh uses $SHELL, so people write [[ ]]; other shells could not read what callers put in front.
	shell := os.Getenv("SHELL")
	if name := filepath.Base(shell); name != "bash" && name != "zsh" && name != "ksh" {
		shell = "/bin/sh"
	}
	return exec.CommandContext(ctx, shell, "-c", command)
}

// tokens holds the values of %h and its kin.
type tokens map[byte]string

type unknownToken struct{ template, letter string }

func (e *unknownToken) Error() string {
	return fmt.Sprintf("%q has the token %q, which means nothing there; write %%%% for a percent sign", e.template, strings.TrimSpace("%"+e.letter))
}

func (t tokens) expand(template string, withEnvironment bool) (string, error) {
	var out strings.Builder
	for rest := template; rest != ""; rest = rest[1:] {
		switch {
		case withEnvironment && strings.HasPrefix(rest, "${") && strings.Contains(rest, "}"):
			end := strings.Index(rest, "}")
			text, set := os.LookupEnv(rest[2:end])
			if !set {
				return "", fmt.Errorf("%q needs the environment variable %s, which is not set", template, rest[2:end])
			}
			out.WriteString(text)
			rest = rest[end:]
		case rest[0] != '%':
			out.WriteByte(rest[0])
		case strings.HasPrefix(rest, "%%"):
			out.WriteByte('%')
			rest = rest[1:]
		default:
			text, known := t[(rest + " ")[1]]
			if !known || len(rest) == 1 {
				return "", &unknownToken{template, (rest + " ")[1:2]}
			}
			out.WriteString(text)
			rest = rest[1:]
		}
	}
	return out.String(), nil
}

// expandCommand refuses a host or user name that a shell would read as more than
// text. Quoting is no way out, as the token may already stand inside quotes.
func (t tokens) expandCommand(template string) (string, error) {
	for _, letter := range []byte("hnrkj") {
		text := t[letter]
		if strings.Contains(template, "%"+string(letter)) && (strings.HasPrefix(text, "-") || strings.ContainsFunc(text, isShellSyntax)) {
			return "", fmt.Errorf("%q cannot be put into a command as %%%c, as a shell would not read it as plain text", text, letter)
		}
	}
	return t.expand(template, false)
}

func isShellSyntax(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-:@+/%,", r)
}

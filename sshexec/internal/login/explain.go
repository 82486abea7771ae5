package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/crypto/ssh"
)

const maxQuoted = 400

func failed(kind Kind, cause error, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...), Err: cause}
}

// printable makes one harmless line of what a host or a command said. It keeps
// the end, where a refusal follows the usual greeting.
func printable(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxQuoted {
		return "..." + string(line[len(line)-maxQuoted:])
	}
	return string(line)
}

// interrupted explains the end of a login's context.
func (t *destination) interrupted(ctx context.Context, what string) *Error {
	cause := context.Cause(ctx)
	if !errors.Is(cause, context.DeadlineExceeded) && errors.Is(cause, context.Canceled) {
		return failed(Network, cause, "the login to %s was interrupted", t)
	}
	return failed(Network, cause, "cannot reach %s: %s (timed out; the limit is %s); check that the host is up, or raise its timeout in the inventory", t.address(), what, t.timeout)
}

func (a *attempt) stalled(ctx context.Context) *Error {
	if a.link.greeted() {
		return a.interrupted(ctx, "sshd answered, but the login stalled")
	}
	return a.interrupted(ctx, "connected, but no SSH greeting came"+a.overheard())
}

func (t *destination) explainDial(ctx context.Context, err error) *Error {
	var dns *net.DNSError
	var op *net.OpError
	switch {
	case ctx.Err() != nil:
		return t.interrupted(ctx, "no answer")
	case outOfFiles(err) != nil:
		return outOfFiles(err)
	case errors.As(err, &dns):
		return failed(Network, err, "cannot find the address of %s: %s; check the name, or give its address in the inventory or in ssh_config", t.HostName, dns.Err)
	case errors.As(err, &op):
		err = op.Err
	}
	return failed(Network, err, "cannot reach %s: %s; check the address and port, and that the host is up and runs sshd",
		t.address(), strings.TrimPrefix(err.Error(), "connect: "))
}

// outOfFiles returns nil unless err is a lack of file descriptors, which says nothing of the host.
func outOfFiles(err error) *Error {
	// The resolver keeps only the text of its errors.
	dns, isDNS := errors.AsType[*net.DNSError](err)
	if !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE) && (!isDNS || !strings.Contains(dns.Err, syscall.EMFILE.Error())) {
		return nil
	}
	return failed(Network, err, "the host was not tried: plan has too many open files on your machine; lower --parallel, or raise 'ulimit -n'")
}

const useOwnSSH = "pass --ssh-command ssh to log in with your own ssh"

func explainConfig(err error) *Error {
	return cmp.Or(outOfFiles(err), failed(Config, err, "SSH configuration: %v; if ssh accepts this, %s", err, useOwnSSH))
}

// withLacked adds to a refusal what ssh could have tried, and we could not.
func (a *attempt) withLacked(failure *Error) *Error {
	if failure.Kind != Refused && failure.Kind != HostKey {
		return failure
	}
	takesKerberos := slices.ContainsFunc(a.allowed, func(method string) bool { return strings.HasPrefix(method, "gssapi") })
	// Most systems turn GSSAPIAuthentication on for all hosts.
	lacked := slices.DeleteFunc(slices.Clone(a.Lacked), func(name string) bool { return name == "GSSAPIAuthentication" })
	if takesKerberos {
		lacked = append(lacked, "GSSAPIAuthentication")
	}
	if len(lacked) > 0 {
		failure.Message += "; plan's own client lacks " + strings.Join(lacked, " and ") + ": " + useOwnSSH
	}
	return failure
}

func (a *attempt) explainMismatch(mismatch *ssh.AlgorithmNegotiationError) *Error {
	what := strings.TrimPrefix(strings.TrimPrefix(mismatch.What, "client to server "), "server to client ")
	advice := "plan's own client has none of these: " + useOwnSSH
	ours := slices.Concat(allKex, allHostKeyAlgorithms, allCiphers, allMACs)
	if i := slices.IndexFunc(mismatch.RequestedAlgorithms, func(name string) bool { return slices.Contains(ours, name) }); i >= 0 {
		advice = fmt.Sprintf("allow one with '%s +%s' in ssh_config, or %s", algorithmKeywords[what], mismatch.RequestedAlgorithms[i], useOwnSSH)
	}
	return failed(Config, mismatch, "no %s algorithm suits both plan and %s, which offers %s; %s",
		what, a.address(), printable(strings.Join(mismatch.RequestedAlgorithms, ", ")), advice)
}

// overheard quotes what came in place of an SSH greeting.
func (a *attempt) overheard() string {
	if said := printable(a.link.complaints.String()); said != "" {
		return " (its ProxyCommand said: " + said + ")"
	}
	if said := printable(a.link.greeting.String()); said != "" {
		return " (it said: " + said + ")"
	}
	return ""
}

var algorithmKeywords = map[string]string{"key exchange": "KexAlgorithms", "host key": "HostKeyAlgorithms", "cipher": "Ciphers", "MAC": "MACs"}

// explain turns the library's error into one that names a cause and a next step.
func (a *attempt) explain(err error) *Error {
	var own *Error
	var mismatch *ssh.AlgorithmNegotiationError
	detail := printable(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "))
	switch {
	case errors.As(err, &own):
		return own
	case errors.As(err, &mismatch):
		return a.explainMismatch(mismatch)
	case a.starved != nil:
		return a.starved
	case !a.link.greeted() && a.ProxyCommand != "":
		return failed(Network, err, "the ProxyCommand for %s ended before SSH began%s; try it by hand: %s", a.address(), a.overheard(), a.ProxyCommand)
	case !a.link.greeted():
		return failed(Network, err, "%s closed the connection before SSH began%s; check that the host is up, that this is sshd's port, and sshd's MaxStartups", a.address(), a.overheard())
	case strings.Contains(strings.ToLower(detail), "too many authentication failures"):
		return failed(Refused, err, "%s hung up after too many wrong keys (%s); name the right one with priv or IdentityFile", a.destination, a.summary())
	case a.link.broken.Load() && a.proved:
		return failed(Refused, err, "%s closed the connection at the end of the login; the host may be booting or shutting down (pam_nologin), or the account may be locked or expired", a.destination)
	case a.link.broken.Load() || !a.started || strings.Contains(detail, "ssh: disconnect"):
		return failed(Network, err, "the connection to %s broke during the login (%s); try again, and see sshd's log there", a.address(), detail)
	}
	return failed(Refused, err, "%s refused the login (%s); check the user and the key or password, as with: ssh -p %d %s@%s",
		a.destination, a.summary(), a.Port, a.User, a.HostName)
}

// summary says what was offered and what could not be.
func (a *attempt) summary() string {
	parts := []string{"there was no key or password to offer"}
	if len(a.tried) > 0 {
		parts[0] = "tried " + strings.Join(a.tried, ", ")
	}
	parts = append(parts, a.notes...)
	return strings.Join(append(parts, "the host takes "+printable(strings.Join(a.allowed, ", "))), "; ")
}

package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// origin is a repository to clone, and the credentials for it.
type origin struct {
	Name   string `salt:"name,required" help:"The repository's URL."`
	Target string `salt:"target,required" help:"The folder of the checkout."`
	account
	Identity  []string `salt:"identity" help:"Private SSH keys to try: paths on the host, or salt:// URLs. They need git 2.3."`
	HTTPSUser string   `salt:"https_user" help:"The user for an https URL."`
	HTTPSPass string   `salt:"https_pass,secret" help:"That user's password or token. It is not stored on the host."`
}

func (o origin) validate() error {
	for _, key := range o.Identity {
		if !path.IsAbs(key) && !strings.HasPrefix(key, "salt://") && !strings.HasPrefix(key, "~/") {
			return fmt.Errorf("identity '%s' is not an absolute path", key)
		}
	}
	switch _, login := splitLogin(o.Name); {
	case o.HTTPSUser+o.HTTPSPass != "" && !strings.HasPrefix(o.Name, "https://"):
		return errors.New("Basic Auth only supported for HTTPS")
	case strings.HasPrefix(o.Name, "-") || strings.ContainsAny(o.Name, "\n\x00"):
		return errors.New("name is not the URL of a repository")
	case strings.ContainsAny(o.HTTPSUser+o.HTTPSPass+login.user+login.password, "\n\x00"):
		return errors.New("a user or password cannot hold a line break or a NUL byte")
	}
	return checkFolder("target", o.Target)
}

type login struct{ server, user, password string }

// splitLogin takes the user and password out of a web URL.
func splitLogin(address string) (string, login) {
	parsed, err := url.Parse(address)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return address, login{}
	}
	found := login{server: parsed.Scheme + "://" + parsed.Host, user: parsed.User.Username()}
	if parsed.User != nil {
		found.password, _ = parsed.User.Password()
		parsed.User = nil
		address = parsed.String()
	}
	return address, found
}

// url is the address without a password, as it is shown and stored.
func (o origin) url() string {
	address, _ := splitLogin(o.Name)
	return address
}

const credentialHelper = `!f() { printf 'username=%s\npassword=%s\n' "$PLAN_GIT_USER" "$PLAN_GIT_PASSWORD"; }; f`

// access returns sh that defines "online", which is git with the keys and the password.
// Only the repository's own server is given the password, whatever submodules name.
func (o origin) access(ctx context.Context, c *modules.Call) (string, error) {
	var script string
	command := "git"
	if _, l := splitLogin(o.Name); o.HTTPSUser+o.HTTPSPass+l.user+l.password != "" {
		script = "export " + shell.Join("PLAN_GIT_USER="+cmp.Or(o.HTTPSUser, l.user), "PLAN_GIT_PASSWORD="+cmp.Or(o.HTTPSPass, l.password)) + "\n"
		command += " -c credential.helper= -c " + shell.Quote("credential."+l.server+".helper="+credentialHelper)
	}
	if len(o.Identity) > 0 {
		keys, err := o.sshKeys(ctx, c)
		if err != nil {
			return "", err
		}
		script += keys
	}
	return script + "online() { " + command + ` "$@"; }` + "\n", nil
}

// acceptNewHosts leaves the option out for an OpenSSH before 7.6, as on Amazon Linux 2, which refuses it. The server must be in known_hosts there.
const acceptNewHosts = `export PLAN_GIT_SSH_OPTION=-oStrictHostKeyChecking=accept-new
ssh "$PLAN_GIT_SSH_OPTION" -V 2>/dev/null || PLAN_GIT_SSH_OPTION=
`

func (o origin) sshKeys(ctx context.Context, c *modules.Call) (string, error) {
	var bundle source.Bundle
	exports := acceptNewHosts
	ssh := "ssh -o BatchMode=yes -o IdentitiesOnly=yes $PLAN_GIT_SSH_OPTION"
	for i, key := range o.Identity {
		word := shell.Quote(key)
		if strings.HasPrefix(key, "salt://") {
			var err error
			if _, word, err = bundle.Add(ctx, c, key); err != nil {
				return "", err
			}
		}
		exports += fmt.Sprintf("PLAN_GIT_KEY%[1]d=%[2]s; export PLAN_GIT_KEY%[1]d\n", i, word)
		ssh += fmt.Sprintf(` -i "$PLAN_GIT_KEY%d"`, i)
	}
	return bundle.Script() + exports + "export " + shell.Quote("GIT_SSH_COMMAND="+ssh) + "\n", nil
}

// refs maps full names of references to commits.
type refs map[string]string

// parseRefs reads lines of an object and a name. An annotated tag gives the commit that it is for.
func parseRefs(lines string) refs {
	found := refs{}
	for line := range strings.Lines(lines) {
		if fields := strings.Fields(line); len(fields) == 2 {
			found[strings.TrimSuffix(fields[1], "^{}")] = fields[0]
		}
	}
	return found
}

// listRefs asks the server. It is an action and not a probe, because probes are sent
// ahead of time with other states', and a server that hangs would hold those up.
func (o origin) listRefs(ctx context.Context, c *modules.Call, access string) (refs, error) {
	out, err := c.Host.Act(ctx, modules.Action{
		Name: "ls-remote", Script: o.script(access + "online ls-remote -- " + shell.Quote(o.url())), Harmless: true, Repeatable: true, Quiet: true,
	})
	if err != nil {
		return nil, err
	}
	lines, err := stdoutOf(out, nil)
	if err != nil {
		// The key, or the repository itself, may be yet to come.
		return nil, decide.NotReady(fmt.Errorf("Failed to check remote refs: %w", err))
	}
	return parseRefs(lines), nil
}

func (o origin) clone(ctx context.Context, c *modules.Call, access string, options []string, then string) error {
	script := access + "online clone -q " + shell.Join(append(options, "--", o.url(), o.Target)...) + "\n" + enter(o.Target) + then
	if err := o.do(ctx, c, "clone", script); err != nil {
		return fmt.Errorf("Clone failed: %w", err)
	}
	return nil
}

func (o origin) urlToTarget() string { return o.url() + " => " + o.Target }

func enter(dir string) string { return "cd " + shell.Quote(dir) + "\n" }

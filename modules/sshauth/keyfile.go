package sshauth

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

type configArgs struct {
	Config string `salt:"config" default:".ssh/authorized_keys" help:"The file, absolute or below the user's home. %u is the user, %h the home, and %% a percent sign."`
}

func (a configArgs) path(user *account.User) (string, error) {
	if rest := strings.NewReplacer("%%", "", "%u", "", "%h", "").Replace(a.Config); strings.Contains(rest, "%") {
		return "", fmt.Errorf("config may hold only the tokens %%u, %%h and %%%%, not %.80q", a.Config)
	}
	name := strings.NewReplacer("%%", "%", "%u", user.Name, "%h", user.Home).Replace(a.Config)
	if !path.IsAbs(name) {
		name = path.Join(user.Home, name)
	}
	if !path.IsAbs(name) {
		return "", fmt.Errorf("User '%s' has no home directory", user.Name)
	}
	return path.Clean(name), decide.OneLine("the path", name, "")
}

// keyFile is a user's authorized_keys, which may be missing.
type keyFile struct {
	hostfile.File
	userName string
	user     *account.User // nil if there is none
	path     string
}

func (a configArgs) open(ctx context.Context, c *modules.Call, userName string) (f keyFile, err error) {
	f.userName = userName
	if f.user, err = account.FindUser(ctx, c, userName); err != nil || f.user == nil {
		return f, err
	}
	if f.path, err = a.path(f.user); err != nil {
		return f, err
	}
	f.File, err = hostfile.Read(ctx, c, f.path)
	return f, err
}

// steps returns the directories on the way to the file from the top, and then the file.
func (f keyFile) steps() []string {
	var steps []string
	for step := f.path; step != "/"; step = path.Dir(step) {
		steps = append(steps, step)
	}
	slices.Reverse(steps)
	return steps
}

// save replaces the file's text. Where the user owns a directory on the way it
// could lead root anywhere with a link, so the user's own rights are used if they can be.
func (f keyFile) save(ctx context.Context, c *modules.Call, text string) error {
	if f.user == nil {
		return account.NoSuchUser(f.userName)
	}
	probes := []modules.Probe{hostfile.Stat(f.user.Home)}
	for _, step := range f.steps() {
		probes = append(probes, hostfile.Stat(step))
	}
	if _, err := c.Host.Look(ctx, probes...); err != nil {
		return err
	}
	home, err := hostfile.Lookup(ctx, c, f.user.Home)
	if err != nil {
		return err
	}
	inHome := strings.HasPrefix(f.path, path.Clean(f.user.Home)+"/")
	if inHome && !home.IsDir() {
		return fmt.Errorf("The home directory %s of user %s does not exist", f.user.Home, f.userName)
	}
	var users, others bool // whether the user owns a directory on the way, and another account owns something below that
	var link string
	for _, step := range f.steps() {
		info, err := hostfile.Lookup(ctx, c, step)
		if err != nil {
			return err
		}
		if users && info.IsLink() {
			link = step
		}
		others = others || (users && info.Exists() && info.UID != f.user.UID)
		users = users || (info.IsDir() && info.UID == f.user.UID && f.user.UID != 0)
	}
	switch {
	case users && !others:
		return c.Do(ctx, modules.Action{Name: "write", Script: f.writeAsUser(text), Stdin: []byte(text), Repeatable: true, Keeps: f.keepsAsUser()})
	case link != "":
		return fmt.Errorf("%s is a link that user %s could have made, and the way to the keys leads to files of others: it is not followed", link, f.userName)
	}
	return f.writeAsLogin(ctx, c, text, inHome)
}

func (f keyFile) writeAsLogin(ctx context.Context, c *modules.Call, text string, inHome bool) error {
	ctx, err := modules.Keep(ctx, modules.FileThing(f.path))
	if err != nil {
		return err
	}
	change := hostfile.Change{Path: f.path, Data: []byte(text)}
	if !f.Exists() {
		owner := hostfile.OwnerByID(f.user.UID, f.user.GID)
		change.User, change.Group, change.Mode = owner.User, owner.Group, "0600"
		// A directory outside the home may be for the keys of all users.
		script := hostfile.MakeDirs(path.Dir(f.path), hostfile.Owner{}, "0755")
		if inHome {
			script = hostfile.MakeDirs(path.Dir(f.path), owner, "0700")
		}
		if err := c.Do(ctx, modules.Action{Name: "parents", Script: script, Repeatable: true}); err != nil {
			return err
		}
	}
	_, err = hostfile.Replace(ctx, c, f.Info, change)
	return err
}

// writeAsUser returns sh that replaces the file by its standard input, with the user's rights.
func (f keyFile) writeAsUser(text string) string {
	mode, gid := hostfile.Mode("0600"), f.user.GID
	if f.Exists() {
		mode, gid = f.Mode, f.GID
	}
	sum := func(text string) string { return hostfile.SumData(hostfile.SHA256, []byte(text)).Hex }
	script := hostfile.Hasher(hostfile.SHA256) + replaceKeysScript.With(shell.Vars{
		"f": hostfile.Operand(f.path), "old": sum(f.Text), "new": sum(text), "mode": string(mode), "gid": hostfile.OwnerByID(f.user.UID, gid).Group,
	})
	return runas.WithoutLogin(f.user.Name, f.user.UID, script)
}

// Package git keeps checkouts, repositories and their settings, with the host's own git.
package git

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// ignored are for Windows, and for Salt's own reading of git's output.
var ignored = []string{"password", "output_encoding"}

// Register adds the git states.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[latestArgs]{
		Name: "git.latest", Help: "Clone a repository, and keep the checkout at a branch, tag or commit.",
		// The refspecs only narrow what is fetched beside the wanted revision.
		Ignores: append([]string{"refspec_branch", "refspec_tag"}, ignored...), Decide: decideLatest,
	})
	modules.AddState(r, modules.State[clonedArgs]{
		Name: "git.cloned", Help: "Clone a repository once, and keep a branch checked out.", Ignores: ignored, Decide: decideCloned,
	})
	modules.AddState(r, modules.State[presentArgs]{
		Name: "git.present", Help: "Make an empty repository, unless there is one.", Ignores: ignored, Decide: decidePresent,
	})
	modules.AddState(r, modules.State[configArgs]{
		Name: "git.config_set", Help: "Give a key of git's configuration a value.", Ignores: ignored, Decide: decideConfig,
	})
	modules.AddState(r, modules.State[unsetArgs]{
		Name: "git.config_unset", Help: "Take keys out of git's configuration.", Ignores: ignored, Decide: decideUnset,
	})
}

// account is who runs git.
type account struct {
	User string `salt:"user" help:"The user who runs git, and so owns the files."`
}

const noGitStatus = 96

// script runs commands as the user, up to the first that fails. Git never waits for an answer.
func (a account) script(commands string) string {
	return runas.Script(runas.Options{User: a.User}, setupScript.With(shell.Vars{"no_git": strconv.Itoa(noGitStatus)})+commands)
}

func stdoutOf(out modules.Output, err error) (string, error) {
	switch refusal := runas.Refusal(out); {
	case err != nil:
		return "", err
	case refusal != nil:
		return "", decide.NotReady(refusal)
	case out.Status == noGitStatus:
		return "", decide.NotReady(errors.New("git is not installed on the host"))
	case out.Truncated:
		return "", errors.New("git's answer is too long")
	}
	return out.Stdout, out.Err()
}

func (a account) look(ctx context.Context, c *modules.Call, probe modules.Probe) (string, error) {
	probe.Script = a.script(probe.Script)
	return stdoutOf(c.Look(ctx, probe))
}

func (a account) do(ctx context.Context, c *modules.Call, name, commands string) error {
	_, err := stdoutOf(c.Host.Act(ctx, modules.Action{Name: name, Script: a.script(commands)}))
	return err
}

// empty removes what is in a folder. The login does it, as the files need not be the user's.
func empty(ctx context.Context, c *modules.Call, dir string) error {
	return c.Do(ctx, modules.Action{Name: "empty", Script: "cd " + hostfile.Word(dir) + ` && [ "$(pwd -P)" != / ] && rm -rf ./* ./.[!.]* ./..?*`})
}

func checkFolder(argument, dir string) error {
	if !path.IsAbs(dir) || path.Clean(dir) == "/" || strings.Contains(dir, "\x00") {
		return fmt.Errorf("%s '%s' is not an absolute path below /", argument, dir)
	}
	return nil
}

// checkNames refuses what git would take for an option, a range or a refspec.
func checkNames(names ...string) error {
	for _, name := range names {
		if strings.HasPrefix(name, "-") || strings.Contains(name, "..") || strings.ContainsAny(name, " ~^:?*[\\\t\r\n\x00") {
			return fmt.Errorf("%q cannot name a branch, tag or remote", name)
		}
	}
	return nil
}

func oldAndNew(before, after string) *modules.Map {
	return modules.MapOf("old", value.OrNone(before), "new", value.OrNone(after))
}

func short(commit string) string { return commit[:min(7, len(commit))] }

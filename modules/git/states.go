package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// change is a decision whose changes are known beforehand.
func change(predicted, reported string, changes *modules.Map, act func(context.Context) error) (modules.Decision, error) {
	return decide.Pending(modules.Outcome{Comment: predicted, Changes: changes}, modules.Outcome{Comment: reported, Changes: changes}, act)
}

type clonedArgs struct {
	origin
	Branch string `salt:"branch" help:"The branch to check out."`
}

func (a *clonedArgs) Validate() error { return errors.Join(a.validate(), checkNames(a.Branch)) }

func decideCloned(ctx context.Context, c *modules.Call, a clonedArgs) (modules.Decision, error) {
	local, err := a.inspect(ctx, c, a.Target, false)
	switch {
	case err != nil:
		return decide.Undecided(c, err)
	case local.folder == occupied:
		return modules.Decision{}, fmt.Errorf("Target '%s' exists, is non-empty and is not a git repository", a.Target)
	case local.folder == vacant:
		access, err := a.access(ctx, c)
		if err != nil {
			return modules.Decision{}, err
		}
		var options []string
		if a.Branch != "" {
			options = []string{"--branch=" + a.Branch}
		}
		return change(a.url()+" would be cloned to "+a.Target, a.url()+" cloned to "+a.Target, modules.MapOf("new", a.urlToTarget()),
			func(ctx context.Context) error { return a.clone(ctx, c, access, options, "") })
	case a.Branch == "" || a.Branch == local.branch || (local.branch == "" && local.refs[tags+a.Branch] == local.head):
		return decide.Settled("Repository already exists at %s", a.Target)
	}
	changes := modules.MapOf("branch", oldAndNew(cmp.Or(local.branch, "HEAD"), a.Branch))
	return change("Branch would be changed to '"+a.Branch+"'", "Branch changed to '"+a.Branch+"'", changes, func(ctx context.Context) error {
		return a.do(ctx, c, "checkout", enter(a.Target)+"git checkout -q "+shell.Quote(a.Branch)+" --")
	})
}

type presentArgs struct {
	Name           string `salt:"name,required" help:"The repository's folder."`
	Force          bool   `salt:"force" help:"Empty a folder that is not a repository."`
	Bare           bool   `salt:"bare" default:"true" help:"Make it without a work tree."`
	Template       string `salt:"template" help:"A folder on the host to copy into the new repository."`
	SeparateGitDir string `salt:"separate_git_dir" help:"Where to keep git's own files."`
	Shared         string `salt:"shared" help:"Who may write: a value of git init's --shared."`
	account
}

func (a *presentArgs) Validate() error { return checkFolder("name", a.Name) }

func decidePresent(ctx context.Context, c *modules.Call, a presentArgs) (modules.Decision, error) {
	local, err := a.inspect(ctx, c, a.Name, a.Bare)
	changes := modules.MapOf("new", a.Name)
	switch {
	case err != nil:
		return decide.Undecided(c, err)
	case local.folder == repository:
		return decide.Settled("Repository %s is present", a.Name)
	case local.folder == occupied && !a.Force:
		return modules.Decision{}, fmt.Errorf("Target '%s' exists, is non-empty, and is not a git repository. Set 'force' to True to empty it first", a.Name)
	case local.folder == occupied:
		changes.Set("forced init", true)
	}
	command, kind := []string{"git", "init", "-q"}, "repository"
	if a.Bare {
		command, kind = append(command, "--bare"), "bare repository"
	}
	for _, option := range [][2]string{{"--template=", a.Template}, {"--separate-git-dir=", a.SeparateGitDir}, {"--shared=", strings.ToLower(a.Shared)}} {
		if option[1] != "" {
			command = append(command, option[0]+option[1])
		}
	}
	return change("New "+kind+" would be created", "Initialized "+kind+" in "+a.Name, changes, func(ctx context.Context) error {
		if local.folder == occupied {
			if err := empty(ctx, c, a.Name); err != nil {
				return err
			}
		}
		return a.do(ctx, c, "init", shell.Join(append(command, a.Name)...))
	})
}

package project

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// checkoutOf returns the top of the git checkout that a folder is in, or "".
func checkoutOf(dir string) string {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

// Commit returns the git commit of the first root that was not fetched, and whether the roots in that checkout differ from it. It is "" outside a checkout.
func (p *Project) Commit(ctx context.Context) (commit string, dirty bool, err error) {
	const patience = 10 * time.Second
	folders := slices.DeleteFunc(slices.Concat(p.Request.Options.Roots, p.Request.Options.PillarRoots), isGit)
	if len(folders) == 0 {
		return "", false, nil
	}
	top := checkoutOf(rootFolder(folders[0]))
	if top == "" {
		return "", false, nil
	}
	args := []string{"-C", top, "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--"}
	for _, root := range folders {
		if checkoutOf(rootFolder(root)) == top {
			relative, _ := filepath.Rel(top, rootFolder(root)) // it is inside
			args = append(args, relative)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	status, err := exec.CommandContext(ctx, "git", args...).Output()
	if failed, ran := errors.AsType[*exec.ExitError](err); ran && len(failed.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(failed.Stderr)))
	}
	if err != nil {
		return "", false, fmt.Errorf("the commit of %s is not recorded: %w", top, err)
	}
	for line := range strings.Lines(string(status)) {
		if id, found := strings.CutPrefix(line, "# branch.oid "); found && !strings.HasPrefix(id, "(") {
			commit = strings.TrimSpace(id)
		}
		dirty = dirty || !strings.HasPrefix(line, "#")
	}
	return commit, dirty && commit != "", nil
}

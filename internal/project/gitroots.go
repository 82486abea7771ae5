package project

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sshplan/sshplan/internal/gitroot"
	"github.com/sshplan/sshplan/internal/lang/sls"
)

func isGit(root string) bool { return gitroot.Is(rootFolder(root)) }

// MapRoot returns a root with f applied to its path, which for git+PATH is that of the repository.
func MapRoot(root string, f func(path string) string) string {
	environment := rootEnvironment.FindString(root)
	if !isGit(root) {
		return environment + f(rootFolder(root))
	}
	parsed, err := gitroot.Parse(rootFolder(root))
	if err != nil || !parsed.IsPath() {
		return root // fetchRoots reports the error
	}
	parsed.URL = f(parsed.URL)
	return environment + parsed.String()
}

// fetchRoots gives the project's Options folders in the place of git roots. Its Request, which a resume uses, gets their commits.
func (p *Project) fetchRoots(ctx context.Context) error {
	pinned := &p.Request.Options
	if !slices.ContainsFunc(slices.Concat(pinned.Roots, pinned.PillarRoots), isGit) {
		return nil
	}
	if p.Request.Command == CommandExec && p.Request.Subject == "" { // only hosts are picked, by pillar at most
		p.Options.Roots = slices.DeleteFunc(slices.Clone(pinned.Roots), isGit)
		pinned.Roots = slices.Clone(p.Options.Roots)
	}
	cache, err := gitroot.DefaultCache()
	if err != nil {
		return err
	}
	p.gitCache = string(cache)
	p.Options.Roots, p.Options.PillarRoots = slices.Clone(pinned.Roots), slices.Clone(pinned.PillarRoots)
	const atOnce = 4
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	fetch := func(specs, folders []string) {
		for i, spec := range specs {
			if !isGit(spec) {
				continue
			}
			group.Go(func() error {
				root, err := gitroot.Parse(rootFolder(spec))
				if err != nil {
					return err
				}
				root, folder, err := cache.Fetch(ctx, root)
				environment := rootEnvironment.FindString(spec)
				specs[i], folders[i] = environment+root.String(), environment+folder
				return err
			})
		}
	}
	fetch(pinned.Roots, p.Options.Roots)
	fetch(pinned.PillarRoots, p.Options.PillarRoots)
	return group.Wait()
}

// GitRoots names the roots that were fetched, each with its commit.
func (p *Project) GitRoots() string {
	roots := slices.Concat(p.Request.Options.Roots, p.Request.Options.PillarRoots)
	return strings.Join(slices.DeleteFunc(roots, func(root string) bool { return !isGit(root) }), ", ")
}

// OnRead tells f of each file that is used and may change. Those of git roots cannot, and their cache may be emptied.
func (p *Project) OnRead(f func(sls.Read)) {
	p.Tree.OnRead(func(read sls.Read) {
		if p.gitCache == "" || !holds(p.gitCache, read.Path) {
			f(read)
		}
	})
}

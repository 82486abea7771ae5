package project

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sshplan/sshplan/internal/gitroot"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/localpath"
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
	mayHoldPillar := isGit(pinned.Roots[0]) && len(pinned.PillarRoots) == 0 && pinned.Master == nil
	if p.Request.Command == CommandExec && p.Request.Subject == "" && !mayHoldPillar { // only hosts are picked, by pillar at most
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
	group, fetching := errgroup.WithContext(ctx)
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
				root, folder, err := cache.Fetch(fetching, root)
				environment := rootEnvironment.FindString(spec)
				specs[i], folders[i] = environment+root.String(), environment+folder
				return err
			})
		}
	}
	fetch(pinned.Roots, p.Options.Roots)
	fetch(pinned.PillarRoots, p.Options.PillarRoots)
	if err := group.Wait(); err != nil || !mayHoldPillar {
		return err
	}
	root, err := gitroot.Parse(rootFolder(pinned.Roots[0]))
	if err != nil || !localpath.IsFolder(filepath.Join(rootFolder(p.Options.Roots[0]), "pillar")) {
		return err
	}
	root.Dir = path.Join(root.Dir, "pillar")
	root, folder, err := cache.Fetch(ctx, root)
	pinned.PillarRoots, p.Options.PillarRoots = []string{root.String()}, []string{folder}
	return err
}

// gitLabels names the folders of the cache after their repositories.
func (p *Project) gitLabels() map[string]string {
	labels, folders := map[string]string{}, slices.Concat(p.Options.Roots, p.Options.PillarRoots)
	for i, spec := range slices.Concat(p.Request.Options.Roots, p.Request.Options.PillarRoots) {
		if root, err := gitroot.Parse(rootFolder(spec)); isGit(spec) && err == nil {
			labels[rootFolder(folders[i])] = root.Label()
		}
	}
	return labels
}

// GitRoots names the roots that were fetched, each with its commit.
func (p *Project) GitRoots() string {
	roots := slices.Concat(p.Request.Options.Roots, p.Request.Options.PillarRoots)
	return strings.Join(slices.DeleteFunc(roots, func(root string) bool { return !isGit(root) }), ", ")
}

// OnRead tells f of each file that is used and may change. Those of git roots cannot, and their cache may be emptied.
func (p *Project) OnRead(f func(sls.Read)) {
	p.Tree.OnRead(func(read sls.Read) {
		if p.gitCache == "" || !localpath.Holds(p.gitCache, read.Path) {
			f(read)
		}
	})
}

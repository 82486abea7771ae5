// Package gitroot fetches the roots that are given as git+URL@REV, by the operator's git, into a cache.
package gitroot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/sshplan/sshplan/internal/localpath"
)

const prefix = "git+"

// Root is a folder of one revision of a repository.
type Root struct {
	URL string
	// Rev is a branch, tag or commit, or "" for the repository's default branch.
	Rev string
	// Dir is a folder inside the repository, or "".
	Dir string
}

// Is reports whether a root is given as git+URL.
func Is(spec string) bool { return strings.HasPrefix(spec, prefix) }

// authority is the start of a URL, or of "user@host:path", in which "@" does not begin a revision.
var authority = regexp.MustCompile(`^(?:[\w+.-]+://[^/]*|[^/:]+:)`)

// Parse reads git+URL[@REV][#DIR].
func Parse(spec string) (Root, error) {
	var r Root
	r.URL, r.Dir, _ = strings.Cut(strings.TrimPrefix(spec, prefix), "#")
	if at := strings.LastIndex(r.URL, "@"); at >= len(authority.FindString(r.URL)) {
		r.URL, r.Rev = r.URL[:at], r.URL[at+1:]
	}
	_, login, _ := strings.Cut(authority.FindString(r.URL), "://")
	switch login, _, hasLogin := strings.Cut(login, "@"); {
	case hasLogin && strings.Contains(login, ":"):
		return Root{}, errors.New("the URL of a git root holds a password, which jobs would store; leave that to git's credential helper")
	case r.URL == "" || strings.HasPrefix(r.URL, "-") || strings.HasPrefix(r.Rev, "-"):
		return Root{}, fmt.Errorf("%s: expected git+URL@REV, such as git+https://example.com/nginx-formula.git@v2.8.1", spec)
	case r.Dir != "" && !filepath.IsLocal(r.Dir):
		return Root{}, fmt.Errorf("%s: the folder after '#' must be inside the repository", spec)
	}
	return r, nil
}

func (r Root) String() string {
	spec := prefix + r.URL
	if r.Rev != "" {
		spec += "@" + r.Rev
	}
	if r.Dir != "" {
		spec += "#" + r.Dir
	}
	return spec
}

// Label is a short name for messages, such as "nginx-formula@67871d0/salt".
func (r Root) Label() string { return path.Join(fmt.Sprintf("%s@%.7s", r.name(), r.Rev), r.Dir) }

func (r Root) name() string {
	trimmed := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(r.URL, "/"), ".git"), "/")
	return trimmed[strings.LastIndexAny(trimmed, `/\:`)+1:]
}

// IsPath reports whether the repository is named by a path on this machine.
func (r Root) IsPath() bool { return !authority.MatchString(r.URL) }

var commitID = regexp.MustCompile(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)

// Cache is a folder with a bare copy of each repository, and the files of each commit that was used.
type Cache string

// DefaultCache is in the operator's folder for caches.
func DefaultCache() (Cache, error) {
	dir, err := os.UserCacheDir()
	return Cache(filepath.Join(dir, "plan", "git")), err
}

// Fetch returns the root with its commit for Rev, and the folder that has its files.
// A branch or a tag is asked for each time. A whole commit ID that was used before needs neither git nor the network.
func (c Cache) Fetch(ctx context.Context, r Root) (pinned Root, folder string, err error) {
	name := url.PathEscape(r.name())
	repo := repository(filepath.Join(string(c), fmt.Sprintf("%.40s-%.4x", name, sha256.Sum256([]byte(r.URL)))))
	pinned = r
	if !commitID.MatchString(r.Rev) || !localpath.IsFolder(repo.files(r.Rev)) {
		if pinned.Rev, err = repo.export(ctx, r); err != nil {
			return r, "", fmt.Errorf("%s: %w", r, err)
		}
	}
	folder = filepath.Join(repo.files(pinned.Rev), r.Dir)
	top, _ := filepath.EvalSymlinks(repo.files(pinned.Rev)) // without it, nothing is inside
	real, _ := filepath.EvalSymlinks(folder)
	if !localpath.Holds(top, real) || !localpath.IsFolder(folder) {
		return r, "", fmt.Errorf("%s: the commit %.12s has no such folder", r, pinned.Rev)
	}
	return pinned, folder, nil
}

// repository is the folder of one in the cache.
type repository string

func (r repository) path(names ...string) string {
	return filepath.Join(append([]string{string(r)}, names...)...)
}

func (r repository) files(commit string) string { return r.path(commit) }

// export writes out the files of a revision, and returns its commit.
func (r repository) export(ctx context.Context, root Root) (commit string, err error) {
	if err := os.MkdirAll(r.path("git", "info"), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(r.path("lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if commit, err = r.update(ctx, root); err != nil || localpath.IsFolder(r.files(commit)) {
		return commit, err
	}
	// As with gitfs, files are as they were committed, whatever the operator's settings.
	const verbatim = "* -text -filter -ident -working-tree-encoding\n"
	partial := r.path("partial")
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o755), os.WriteFile(r.path("git", "info", "attributes"), []byte(verbatim), 0o600)); err != nil {
		return "", err
	}
	if _, err := r.git(ctx, "read-tree", commit); err != nil {
		return "", err
	}
	if _, err := r.git(ctx, "--work-tree="+partial, "checkout-index", "--all"); err != nil {
		return "", err
	}
	return commit, os.Rename(partial, r.files(commit))
}

func (r repository) update(ctx context.Context, root Root) (commit string, err error) {
	if _, err := r.git(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	refs, rev := []string{"refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"}, root.Rev
	if rev == "" || rev == "HEAD" {
		refs, rev = []string{"HEAD:refs/default"}, "refs/default"
	} else if commitID.MatchString(rev) {
		refs = []string{rev}
	}
	if _, err := r.git(ctx, append([]string{"fetch", "--quiet", "--force", "--prune", "--no-tags", "--", root.URL}, refs...)...); err != nil {
		return "", err
	}
	if commit, err = r.git(ctx, "rev-parse", "--quiet", "--verify", rev+"^{commit}"); err != nil {
		return "", cmp.Or(context.Cause(ctx), fmt.Errorf("the repository has no branch, tag or commit '%s'", root.Rev))
	}
	return commit, nil
}

// ofAnotherRepository are the variables that git sets for its hooks.
var ofAnotherRepository = regexp.MustCompile(`^GIT_(?:DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|QUARANTINE_PATH|NAMESPACE)=`)

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false", "--git-dir=" + r.path("git")}, args...)...)
	cmd.Env, cmd.WaitDelay = slices.DeleteFunc(os.Environ(), ofAnotherRepository.MatchString), time.Second
	out, err := cmd.Output()
	if failed, ran := errors.AsType[*exec.ExitError](err); ran && len(failed.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(failed.Stderr)))
	} else if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // ssh has left a master connection behind
	}
	return strings.TrimSpace(string(out)), err
}

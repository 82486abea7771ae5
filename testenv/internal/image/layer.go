package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	defaultMirror = "http://deb.debian.org/debian"
	defaultCache  = "/var/cache/plan-testenv"
)

// A layer is one folder of an overlay.
type layer struct {
	name, release, packages string
	// build runs in mount and process namespaces of its own, so that no mount or daemon
	// outlives it. $1 is the folder to work in, $2 the mirror, $3 the release, $4 the
	// packages and $5 the layers below. It finds the recipe in $1/recipe, and makes $1/tree.
	build  string
	recipe files
	// standalone layers are built on those below, and then take their place.
	standalone bool
	below      string // topmost first, with colons between them
}

// ensureAll takes layers from the bottom up, and returns their folders, topmost first.
func ensureAll(ctx context.Context, layers []layer, log io.Writer) ([]string, error) {
	var dirs []string
	for _, l := range layers {
		l.below = strings.Join(dirs, ":")
		dir, err := l.ensure(ctx, log)
		if err != nil {
			return nil, err
		}
		if l.standalone {
			dirs = nil
		}
		dirs = append([]string{dir}, dirs...)
	}
	return dirs, nil
}

// key changes with anything that would change the layer's contents.
func (l layer) key() string {
	top, _, _ := strings.Cut(l.below, ":")
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", []string{l.release, runtime.GOARCH, l.packages, l.build, filepath.Base(top)})
	for _, path := range l.recipe.paths() {
		fmt.Fprintf(hash, "%q%q", path, l.recipe[path])
	}
	return fmt.Sprintf("%s-%x", l.name, hash.Sum(nil)[:6])
}

func (l layer) ensure(ctx context.Context, log io.Writer) (string, error) {
	cache, err := filepath.Abs(cmp.Or(os.Getenv("PLAN_TESTENV_CACHE"), defaultCache))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, l.key())
	if exists(dir) {
		return dir, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(cache, l.name+".lock"))
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting for another build of the %s image: %w", l.name, err)
	}
	defer lock.Close()
	if exists(dir) {
		return dir, nil
	}
	mirror := Mirror(ctx)
	fmt.Fprintf(log, "Building the %s image for test hosts from %s. This takes up to a few minutes, once; it is kept in %s.\n", l.name, mirror, dir)
	if err := l.buildInto(ctx, dir, mirror); err != nil {
		return "", fmt.Errorf("building the %s image from %s: %w", l.name, mirror, err)
	}
	return dir, nil
}

func (l layer) buildInto(ctx context.Context, dir, mirror string) error {
	work := filepath.Join(filepath.Dir(dir), l.name+".new")
	if err := os.RemoveAll(work); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := l.recipe.write(filepath.Join(work, "recipe")); err != nil {
		return err
	}
	script := "umask 022; chmod -R a+rX \"$1/recipe\"" + l.build
	cmd := exec.CommandContext(ctx, "unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child",
		"sh", "-ec", script, "sh", work, mirror, l.release, l.packages, l.below)
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive", "LC_ALL=C", "HOME=/root", "TMPDIR=/tmp",
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out[max(0, len(out)-4000):])
	}
	return os.Rename(filepath.Join(work, "tree"), dir)
}

func (f files) write(dir string) error {
	for path, text := range f {
		mode := os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), mode); err != nil {
			return err
		}
	}
	return nil
}

// Mirror returns a Debian mirror, if possible the one that this machine's own apt uses.
func Mirror(ctx context.Context) string {
	out, _ := exec.CommandContext(ctx, "apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian").Output()
	for uri := range strings.FieldsSeq(string(out)) {
		if strings.HasPrefix(uri, "http") {
			return uri
		}
	}
	return defaultMirror
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Package image builds and caches the Debian trees that system hosts boot from.
// Only the build needs a network.
package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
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
	release       = "bookworm"
	defaultMirror = "http://deb.debian.org/debian"
	defaultCache  = "/var/cache/plan-testenv"

	basePackages = "systemd systemd-sysv dbus libpam-systemd openssh-server sudo procps iproute2 cron busybox tcsh " +
		"dropbear-bin git curl ca-certificates gnupg xz-utils unzip bzip2 tzdata locales"
	toolPackages = "dnf python3-dateutil zypper rpm createrepo-c python3-venv python3-pip python3-apt virtualenv needrestart fish"
)

//go:embed base.sh
var baseScript string

//go:embed tools.sh
var toolsScript string

// The two build scripts run in mount and process namespaces of their own, so
// that no mount or daemon outlives them. $1 is the folder to work in, $2 the
// mirror, $3 the release, $4 the packages and $5 the layer below.
const buildBase = `
mmdebstrap --quiet --mode=root --variant=minbase --include="$4" \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*.gz' \
	--dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-include=/usr/share/locale/de/*' \
	--dpkgopt='path-include=/usr/share/locale/locale.alias' --dpkgopt=force-unsafe-io "$3" "$1/tree" "$2"
cp -R "$1/recipe" "$1/tree/tmp/recipe"
chroot "$1/tree" sh /tmp/recipe/script
rm -r "$1/tree/tmp/recipe"`

const buildTools = `
cd "$1"
mkdir tree work root
mount -t overlay overlay -o "lowerdir=$5,upperdir=tree,workdir=work" root
mount -t proc -o ro proc root/proc
cp -R recipe root/tmp/recipe
cp -L /etc/resolv.conf /etc/hosts root/etc
chroot root sh /tmp/recipe/script "$2" "$3" $4
rm -r root/tmp/recipe root/etc/resolv.conf`

type layer struct {
	name, packages, build string
	recipe                files
	below                 string
}

// Layers returns the folders of the image, topmost first, and builds those
// that the cache lacks. It tells log when it does.
func Layers(ctx context.Context, tools bool, log io.Writer) ([]string, error) {
	recipe := debSources()
	recipe["script"] = baseScript
	base, err := layer{"base", basePackages, buildBase, recipe, ""}.ensure(ctx, log)
	if err != nil || !tools {
		return []string{base}, err
	}
	recipe = rpmSources()
	recipe["script"] = toolsScript
	top, err := layer{"tools", toolPackages, buildTools, recipe, base}.ensure(ctx, log)
	return []string{top, base}, err
}

// key changes with anything that would change the layer's contents.
func (l layer) key() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", []string{release, runtime.GOARCH, l.packages, l.build, filepath.Base(l.below)})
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
	fmt.Fprintf(log, "Building the %s image for test hosts from %s. This takes a minute or two, once; it is kept in %s.\n", l.name, mirror, dir)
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
		"sh", "-ec", script, "sh", work, mirror, release, l.packages, l.below)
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

package embedded

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
)

// An owner is the user whom the hosts' files belong to and commands run as.
type owner struct {
	other    bool // not this process's user
	uid, gid int
}

var self owner

// unprivileged keeps root's powers from the hosts' commands.
func unprivileged() (owner, error) {
	if os.Geteuid() != 0 {
		return self, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return self, fmt.Errorf("root's embedded hosts run as the user nobody: %w", err)
	}
	o := owner{other: true}
	if o.uid, err = strconv.Atoi(nobody.Uid); err == nil {
		o.gid, err = strconv.Atoi(nobody.Gid)
	}
	return o, err
}

// take gives a new file its mode, whatever the umask, and its owner.
func (o owner) take(path string, mode os.FileMode) error {
	if err := os.Chmod(path, mode); err != nil || !o.other {
		return err
	}
	return os.Lchown(path, o.uid, o.gid)
}

func (o owner) makeDir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := o.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return o.take(dir, 0o755)
}

// writeTree writes files, by path below root. A path that ends in a slash is a folder.
func (o owner) writeTree(root string, files map[string]string) error {
	for name, text := range files {
		folder, base := filepath.Split(name)
		if err := o.makeDir(filepath.Join(root, folder)); err != nil {
			return err
		}
		if base == "" {
			continue
		}
		mode := os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		path := filepath.Join(root, name)
		if err := writeFile(path, text); err != nil {
			return err
		}
		if err := o.take(path, mode); err != nil {
			return err
		}
	}
	return nil
}

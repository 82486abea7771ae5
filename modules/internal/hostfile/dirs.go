package hostfile

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// ErrNoParent says that a file's directory is missing. Its text is Salt's.
var ErrNoParent = errors.New("Parent directory not present")

// Parents returns sh that makes the missing parents of a path or, unless create is set, exits if there are any.
func Parents(path string, create bool, owner Owner, mode Mode) string {
	if create {
		return MakeDirs(Parent(path), owner, mode)
	}
	return fmt.Sprintf("[ -d %s ] || exit %d\n", Word(Parent(path)), noParentStatus)
}

// MakeDirs returns sh that makes a directory and its parents where they are missing, or exits.
// Only the new ones get the owner and mode, and the SELinux policy's label.
func MakeDirs(dir string, owner Owner, mode Mode) string {
	word := ""
	if mode != "" {
		word = mode.Word()
	}
	return selinuxScript.String() + makeDirsScript.String() + shell.Join("make_dirs", Operand(dir), owner.Spec(), word) + "\n"
}

// Relabel returns sh that gives new files and trees the SELinux policy's labels, on a host that has SELinux.
func Relabel(paths ...string) string {
	script := selinuxScript.String()
	for words := range Words(paths) {
		script += "relabel -R " + words + "\n"
	}
	return script
}

// Parent returns a path's directory. Unlike path.Dir it leaves ".." alone, which may follow a link.
func Parent(name string) string {
	dir, _ := path.Split(strings.TrimRight(name, "/"))
	if dir = strings.TrimRight(dir, "/"); dir != "" {
		return dir
	}
	if path.IsAbs(name) {
		return "/"
	}
	return "."
}

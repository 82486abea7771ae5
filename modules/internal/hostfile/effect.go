package hostfile

import (
	"fmt"
	"path"
	"regexp"
	"strconv"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// The actions with an effect only add paths that were missing, or alter a regular file. So a path
// that exists keeps leading to the same file, and its inode tells whether that is altered under
// another name. Whether a missing path has appeared under another name, only the host can tell.

func init() {
	// fileBasis asks for statKind, which so cannot name it in its declaration.
	for _, kind := range []*modules.ProbeKind{statKind, contentKind, smallHashKind, hashKinds[SHA256]} {
		kind.Basis = fileBasis
	}
	accountKinds[Passwd].Basis, accountKinds[Groups].Basis = accountBasis, accountBasis
}

// farReaching matches the paths whose contents are more than their own: those of the kernel, and of the accounts.
var farReaching = regexp.MustCompile(`^/(proc|sys|dev)/|/(passwd|group|shadow|gshadow|nsswitch\.conf)$`)

func isOrdinary(name string) bool {
	return path.IsAbs(name) && !farReaching.MatchString(path.Clean(name))
}

func inodeOf(file Entry) string { return "inode " + strconv.FormatUint(file.Inode, 10) }

// nameOf stands for every file of that name, in any directory.
func nameOf(file string) string { return "name " + path.Base(file) }

// anyBackup stands for every backup, as the name that a link leads to is not known.
const anyBackup = "a backup"

func pathOf(file string) string { return "path " + path.Clean(file) }

func linkAt(file string) string { return "link " + path.Clean(file) }

// withParents names a path, and each directory above it, in one of those ways.
func withParents(name string, as func(string) string) (things []string) {
	for name = path.Clean(name); name != "/"; name = path.Dir(name) {
		things = append(things, as(name))
	}
	return things
}

// fileBasis is that of the answers about one path.
func fileBasis(name string, _ modules.Output, others modules.Answers) *modules.Basis {
	stat, known := others(Stat(name))
	if !known || !isOrdinary(name) {
		return nil
	}
	switch info, err := ParseStat(stat); {
	case err != nil:
	case !info.Self.Exists():
		return &modules.Basis{Reads: append(withParents(name, linkAt), pathOf(name)), Test: shell.IsAbsent(Operand(name)), TestSuffices: true}
	case info.Self.IsFile():
		return &modules.Basis{Reads: []string{inodeOf(info.Self), nameOf(name)}}
	case info.IsLink() && info.IsFile():
		return &modules.Basis{Reads: []string{inodeOf(info.Entry), anyBackup}}
	case info.IsDir():
		// Its size and times do change. The test keeps the answer from all but grouped states, which read neither.
		return &modules.Basis{Test: "[ -d " + Word(name) + " ]"}
	}
	return nil
}

// accountBasis lets an account that was found outlast the writing of ordinary files.
func accountBasis(_ string, answer modules.Output, _ modules.Answers) *modules.Basis {
	if answer.Status != 0 || answer.Stdout == "" {
		return nil
	}
	return &modules.Basis{}
}

// Alters returns the effect of making what is missing at a path, or of changing or removing the regular file
// that is there. It is nil for anything else, such as a link.
func Alters(name string, self Entry) *modules.Effect {
	switch {
	case !isOrdinary(name):
	case !self.Exists():
		return &modules.Effect{Writes: withParents(name, pathOf)}
	case self.IsFile():
		return &modules.Effect{Writes: []string{inodeOf(self)}}
	}
	return nil
}

// Links is [Alters] for a new symbolic link, below which other paths may then exist.
func Links(name string, self Entry) *modules.Effect {
	effect := Alters(name, self)
	if effect != nil {
		effect.Writes = append(effect.Writes, linkAt(name))
	}
	return effect
}

// leaving adds to an effect that a file will have these contents, and its old owner and mode.
func leaving(effect *modules.Effect, name string, old Entry, contents []byte) {
	if effect == nil || !old.IsFile() || len(contents) >= mergedText {
		return
	}
	const regularBits = 0o100000
	stat := fmt.Sprintf("%x:%d:%d:%d:%d:%d:%d:%d:%s:%s:%s", regularBits|old.Mode.Bits(), len(contents),
		old.UID, old.GID, old.Inode, old.ATime, old.MTime, old.CTime, old.User, old.Group, old.Path)
	effect.Leaves = map[modules.Probe]modules.Output{
		Stat(name): {Stdout: stat}, Content(name): {Stdout: string(contents)}, Hash(name): {Stdout: SumData(SHA256, contents).Hex},
	}
}

func (w writer) effect() *modules.Effect {
	effect := Alters(w.Path, w.self)
	if effect != nil && w.Backup != "" {
		effect.Writes = append(effect.Writes, pathOf(w.Backup), nameOf(w.Backup), anyBackup)
	}
	if w.From == "" && w.Stage == nil && w.keepsOwner() && (w.Mode == "" || w.Mode == w.old.Mode) {
		leaving(effect, w.Path, w.old, w.Data)
	}
	return effect
}

// Package sls turns a tree of Salt files into what one host is to do: its
// pillar, and its states in order. It only compiles; the engine runs requisites
// and guards.
//
// A state file is rendered for each host, since templates differ by host. All
// later work depends on the rendered text alone, and is shared between hosts.
package sls

import (
	"cmp"
	"context"
	"crypto/sha256"
	"sync"
	"sync/atomic"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// baseEnv is the environment of a root that names none.
const baseEnv = "base"

// Options says where a Tree's files are. Each root is "[ENV=]DIR", and must exist.
// Of two roots of one environment, the first wins.
type Options struct {
	Roots       []string
	PillarRoots []string
	// Warn is told once of each thing that is probably a mistake. It may be called concurrently.
	Warn func(message string)
	// Decrypter runs gpg and sops. Nil means one with the default options.
	Decrypter *decrypt.Decrypter
	// StateSyntax is that of state and pillar files, and FileSyntax that of other templates. Nil is Jinja's default.
	StateSyntax, FileSyntax *jinja.Syntax
	// MergePillarLists is Salt's pillar_merge_lists.
	MergePillarLists bool
	// Labels has, by a root's folder, what messages call it. It is for folders that the operator has not named.
	Labels map[string]string
}

// Tree is the state files and pillar files of one run. It reads, parses and
// hashes each file once, and is safe for concurrent use.
type Tree struct {
	states, pillars *roots
	templates       *templates
	stateTemplates  *templates
	decrypter       *decrypt.Decrypter
	warnTo          func(string)
	warned          sync.Map // message
	reads           readLog
	keptPillars     *sync.Map // by environment and host, after KeepPillars
	onUnknownGroup  func(name string, at value.Origin)
	mergeLists      bool

	data        cache[textKey, parsed]
	stateFiles  cache[stateFileKey, *stateFile]
	compiled    cache[[sha256.Size]byte, compilation]
	sopsFiles   memo[*file, *decrypt.SOPSFile]
	storedFiles memo[location, *file] // stand-ins for the files of snapshots
	serial      atomic.Uint64         // of the last stateFile
}

// Scope is who is rendering.
type Scope struct {
	ID string
	// JID is the job's, or "" while files are only checked.
	JID string
	// Saltenv and Pillarenv pick one environment. Without them, top files may use
	// all environments, and everything else is looked for in "base".
	Saltenv, Pillarenv string
	Test               bool
	// Facts gives grains and pillar when a template asks, and matches a top file's targets.
	Facts modules.Facts
	// Call and HasFunction stand behind a template's "salt".
	Call        func(ctx context.Context, function string, args modules.Args) (value.Value, error)
	HasFunction func(function string) bool
	// Functions, if set, lists all functions, to offer the nearest for one that is missing.
	Functions func() []string
	// Hide, if set, is told what was decrypted, before anything is done with it.
	Hide func(secrets ...value.Value)
	// Secrets, if set, is told what templates make of values.
	Secrets jinja.Secrets
	// OnVariable, if set, is told of each given variable that a template reads.
	OnVariable func(name string)
	// Python, if set, runs #!py files and templates of that kind.
	Python Python
	// Rendered, if set, wraps the Jinja pass of each state file, so that a resumed job can keep its text.
	Rendered func(key string, render func() (string, error)) (string, error)
}

// NewTree checks the roots. It reads no file yet.
func NewTree(o Options) (*Tree, error) {
	t := &Tree{warnTo: o.Warn, mergeLists: o.MergePillarLists, decrypter: cmp.Or(o.Decrypter, decrypt.New(decrypt.Options{}))}
	var err error
	if t.states, err = newRoots("root", o.Roots, &t.reads); err != nil {
		return nil, err
	}
	if t.pillars, err = newRoots("pillar root", o.PillarRoots, &t.reads); err != nil {
		return nil, err
	}
	t.states.unlisted, t.pillars.isPillar = t.pillars, true
	t.states.labels, t.pillars.labels = o.Labels, o.Labels
	t.templates = newTemplates(o.FileSyntax)
	if t.stateTemplates = t.templates; o.StateSyntax != o.FileSyntax {
		t.stateTemplates = newTemplates(o.StateSyntax)
	}
	return t, nil
}

func (t *Tree) warn(message string) {
	if _, again := t.warned.LoadOrStore(message, nil); !again && t.warnTo != nil {
		t.warnTo(message)
	}
}

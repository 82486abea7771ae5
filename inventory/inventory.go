// Package inventory turns the user's sources (Salt rosters, Ansible inventories,
// scripts, spreadsheets, ssh_config, plain lists and Vagrant) into hosts, and matches
// Salt's target expressions against them. It never connects to a host.
package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
	"github.com/sshplan/sshplan/inventory/internal/target"
	"github.com/sshplan/sshplan/sshexec"
)

// ErrNotFound means that no source was named and there is no default one.
var ErrNotFound = errors.New("no inventory found")

// Sources says what to load.
type Sources struct {
	// Specs are files, folders, scripts, "vagrant", or lists such as "a,root@b:2222".
	// Where two describe one host, the later one's settings win.
	Specs []string
	// SearchDirs are searched in order for a default source if Specs is empty.
	SearchDirs []string
	// Render expands the Jinja in a roster. If it is nil, rosters are plain YAML.
	Render func(file, text string) (string, error)
	// Nodegroups holds the words of the targets of further groups. A roster's own win.
	Nodegroups map[string][]string
	// RosterDefaults is YAML that every roster has before its own "roster_defaults".
	RosterDefaults string
	// Warn is told, once each, about settings that have no effect. It may be nil.
	Warn func(string)
	// VaultPasswordFile holds the password for Ansible Vault, or is a program that prints it.
	// If it is empty, $ANSIBLE_VAULT_PASSWORD_FILE names the file.
	VaultPasswordFile string
	// VaultOptional and SDBOptional make a warning of a missing vault password, and of an unset variable
	// behind sdb://. A host whose login needs the value is then Down. They are for callers that run nothing.
	VaultOptional, SDBOptional bool
}

// A Host is one machine. Its maps are never nil, may share values with other
// hosts' maps, and must not be changed.
type Host struct {
	Endpoint      sshexec.Endpoint
	Grains        *value.Map
	Pillar        *value.Map
	MineFunctions *value.Map
	// Groups is sorted. It leaves out "all", and nodegroups that are defined by an expression.
	Groups []string
}

// ID returns the name by which targets and results know the host.
func (h *Host) ID() string { return h.Endpoint.Name }

// An Inventory is a fixed set of hosts and groups. It is safe for concurrent use.
type Inventory struct {
	hosts  []*Host
	byID   map[string]*Host
	groups target.Groups
	specs  []string
	// secrets holds what was decrypted or taken from sdb.
	secrets []value.Value
}

// Hosts returns every host, sorted by ID.
func (inv *Inventory) Hosts() []*Host { return inv.hosts }

// Host returns the host with that ID, or nil.
func (inv *Inventory) Host(id string) *Host { return inv.byID[id] }

// Specs returns the sources that were read, in a form that loads from any folder.
func (inv *Inventory) Specs() []string { return inv.specs }

// Secrets returns the values that were decrypted with Ansible Vault or taken from sdb.
func (inv *Inventory) Secrets() []value.Value { return inv.secrets }

// A layer is what one source says about one host.
type layer struct {
	id     string
	at     value.Origin
	source int
	apply  func(*Host) error
}

type loader struct {
	Sources
	inv      *Inventory
	graph    *ansible.Graph
	layers   []layer
	vault    *ansible.Vault
	secrets  map[string]bool
	warned   map[string]bool
	warnings []string
	// unreadFile is why the last file that was passed over could not be read.
	unreadFile error
	// nodegroupAt is where each nodegroup was defined.
	nodegroupAt map[string]value.Origin
}

// Load reads and merges the sources. Inventory scripts and vagrant are run.
func Load(ctx context.Context, sources Sources) (*Inventory, error) {
	l := &loader{Sources: sources, secrets: map[string]bool{}, warned: map[string]bool{}, nodegroupAt: map[string]value.Origin{}}
	l.vault = l.newVault(ctx)
	l.graph = ansible.NewGraph(l.warn, l.vault)
	l.inv = &Inventory{
		byID:   map[string]*Host{},
		groups: target.Groups{Listed: map[string]bool{}, Defined: map[string][]string{}},
	}
	for name, words := range l.Nodegroups {
		l.inv.groups.Defined[name], l.nodegroupAt[name] = words, value.Origin{File: masterConfiguration}
	}
	if err := l.report(l.load(ctx)); err != nil {
		return nil, err
	}
	return l.inv, nil
}

func (l *loader) load(ctx context.Context) error {
	specs := l.Specs
	if len(specs) == 0 {
		found, err := findDefault(l.SearchDirs)
		if err != nil {
			return err
		}
		specs = []string{found}
	}
	for _, spec := range specs {
		resolved, err := l.readSpec(ctx, spec)
		if err != nil {
			return err
		}
		l.inv.specs = append(l.inv.specs, resolved)
	}
	if err := l.addAnsibleHosts(ctx); err != nil {
		return err
	}
	if err := l.buildHosts(); err != nil {
		return err
	}
	return l.checkNodegroups()
}

// maxWarnings keeps a fault that a generator repeats on each line from burying all other output.
const maxWarnings = 100

func (l *loader) warn(message string) {
	if l.Warn == nil || l.warned[message] || len(l.warnings) > maxWarnings {
		return
	}
	if l.warned[message] = true; len(l.warnings) == maxWarnings {
		message = fmt.Sprintf("the inventory has more than these %d warnings", maxWarnings)
	}
	l.warnings = append(l.warnings, message)
}

func (l *loader) add(id string, at value.Origin, apply func(*Host) error) {
	l.layers = append(l.layers, layer{id, at, l.graph.Source, apply})
}

func (l *loader) buildHosts() error {
	inv := l.inv
	slices.SortStableFunc(l.layers, func(a, b layer) int { return cmp.Compare(a.source, b.source) })
	for _, layer := range l.layers {
		h := inv.byID[layer.id]
		if h == nil {
			if err := checkName("a host's name", layer.id); err != nil {
				return errorAt(layer.at, "%w", err)
			}
			l.warnIfLiteral(setting{name: "a host's name", value: layer.id, at: layer.at}, addressWording, noEnvironment)
			h = &Host{Grains: value.NewMap(), Pillar: value.NewMap(), MineFunctions: value.NewMap()}
			h.Endpoint.Name = layer.id
			inv.byID[layer.id], inv.hosts = h, append(inv.hosts, h)
		}
		if err := layer.apply(h); err != nil {
			return err
		}
	}
	if len(inv.hosts) == 0 {
		return cmp.Or(l.unreadFile, fmt.Errorf("the inventory %s lists no hosts", strings.Join(inv.specs, ", ")))
	}
	slices.SortFunc(inv.hosts, func(a, b *Host) int { return strings.Compare(a.ID(), b.ID()) })
	for _, h := range inv.hosts {
		if !h.Endpoint.Sudo {
			h.Endpoint.SudoUser, h.Endpoint.Become = "", ""
		}
		slices.Sort(h.Groups)
		h.Groups = slices.Compact(h.Groups)
		for _, group := range h.Groups {
			inv.groups.Listed[group] = true
		}
	}
	return nil
}

// checkName refuses what no target could name, or what could mislead a terminal or a command.
func checkName(what, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%s is empty", what)
	case strings.ContainsAny(name, curlyQuotes):
		return fmt.Errorf("%s, %s, has curly quotes; use straight quotes (\" or ')", what, name)
	case strings.HasPrefix(name, "```"):
		return fmt.Errorf("%s is %s; remove the ``` lines, which are Markdown's", what, name)
	case name[0] == '-':
		return fmt.Errorf("%s, %q, must not begin with '-'", what, name)
	case strings.ContainsFunc(name, func(r rune) bool { return r == ',' || unicode.IsSpace(r) || !unicode.IsGraphic(r) }):
		return fmt.Errorf("%s, %q, must not hold a space, a comma or an invisible character", what, name)
	}
	return nil
}

func errorAt(at value.Origin, format string, args ...any) error {
	return fmt.Errorf("%s: %w", place(at), fmt.Errorf(format, args...))
}

func place(at value.Origin) string {
	if at.Line == 0 {
		return at.File
	}
	return at.String()
}

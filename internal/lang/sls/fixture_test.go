package sls

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// host is the facts of a host. With down set, it knows only its ID.
type host struct {
	id     string
	pillar *value.Map
	down   error
	asked  int
}

func (h *host) Grains(context.Context) (*value.Map, error) {
	h.asked++
	return value.MapOf("id", h.id, "os", "Debian"), h.down
}

func (h *host) Grain(ctx context.Context, name string) (value.Value, bool, error) {
	if name == "id" {
		return h.id, true, nil
	}
	grains, err := h.Grains(ctx)
	v, found := grains.Get(name)
	return v, found, err
}

func (h *host) RefreshGrains()                             {}
func (h *host) Pillar(context.Context) (*value.Map, error) { return h.pillar, nil }

func (h *host) Matches(_ context.Context, target value.Value, kind string) (bool, error) {
	if kind == "grain" {
		return target == "os:Debian", h.down
	}
	return glob.Match(value.Str(target), h.id), nil
}

func (h *host) scope() Scope {
	return Scope{
		ID: h.id, Facts: h,
		HasFunction: func(name string) bool { return name == "test.echo" },
		Functions:   func() []string { return []string{"test.echo"} },
		Call: func(_ context.Context, _ string, args modules.Args) (value.Value, error) {
			return args.Positional.Items[0], nil
		},
	}
}

func web1() Scope { return (&host{id: "web1"}).scope() }

// project is a tree in a folder. Its roots are that folder, more/ and, for the
// environment dev, dev/. Its pillar root is pillar/.
type project struct {
	*Tree
	dir      string
	mu       sync.Mutex
	warnings []string
}

// newProject writes main.sls, followed by other files as "-- NAME --".
func newProject(t testing.TB, files string) *project {
	t.Helper()
	p := &project{dir: t.TempDir()}
	for _, part := range strings.Split("main.sls --\n"+files+"\n-- more/.keep --\n-- dev/.keep --\n-- pillar/.keep --", "\n-- ") {
		name, text, _ := strings.Cut(part+"\n", " --\n")
		check(t, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
		check(t, os.WriteFile(p.path(name), []byte(text), 0o644))
	}
	var err error
	p.Tree, err = NewTree(Options{Roots: []string{p.dir, p.path("more"), "dev=" + p.path("dev")}, PillarRoots: []string{p.path("pillar")}, Warn: func(message string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.warnings = append(p.warnings, message)
	}})
	check(t, err)
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) compile(t testing.TB, names ...string) *Compiled {
	t.Helper()
	compiled, err := p.Compile(t.Context(), web1(), Request{SLS: names})
	check(t, err)
	return compiled
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func holds(t testing.TB, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is not in: %v", part, got)
		}
	}
}

// outline gives each state as NAME, its arguments and its requisites.
func outline(c *Compiled) string {
	var states []string
	for _, s := range c.States {
		text := s.Name
		for key, v := range s.Args.All() {
			if key != "name" {
				text += fmt.Sprintf(" %s=%s", key, value.Str(v))
			}
		}
		for _, r := range withShared(s.Requisites) {
			text += fmt.Sprintf(" %s(%s:%s)", r.Kind, r.Module, r.Pattern)
		}
		states = append(states, text)
	}
	return strings.Join(states, "; ")
}

// withShared returns requisites with the shared ones among them.
func withShared(requisites []Requisite) (all []Requisite) {
	for _, r := range requisites {
		if all = append(all, r); r.Shared != nil {
			all = append(all, r.Shared.List...)
		}
	}
	return all
}

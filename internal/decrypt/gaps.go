package decrypt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// StandIn takes the place of a text that a check could not decrypt. It is valid base64, and needs no quotes.
const StandIn = "NotDecrypted"

// Gaps collects what could not be decrypted while files are only checked.
type Gaps struct {
	mu       sync.Mutex
	causes   map[string]string // the first of each source
	lackKeys bool
}

type gapsKey struct{}

// WithGaps returns a context in which a missing key or program is noted in g, and is no error.
func WithGaps(ctx context.Context, g *Gaps) context.Context {
	return context.WithValue(ctx, gapsKey{}, g)
}

// MayStandIn reports whether what is decrypted in a context may hold stand-ins.
func MayStandIn(ctx context.Context) bool { return gapsOf(ctx) != nil }

func gapsOf(ctx context.Context) *Gaps {
	g, _ := ctx.Value(gapsKey{}).(*Gaps)
	return g
}

// excuse notes a failure, and reports whether the caller may go on. With lacksKeys, not even the data's shape is known.
func (g *Gaps) excuse(source string, err error, lacksKeys bool) bool {
	if g == nil || IsDamaged(err) {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.causes == nil {
		g.causes = map[string]string{}
	}
	if g.causes[source] == "" {
		g.causes[source] = err.Error()
	}
	g.lackKeys = g.lackKeys || lacksKeys
	return true
}

// Causes says, for each file or command, why its values are not known.
func (g *Gaps) Causes() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Sorted(maps.Values(g.causes))
}

// Missing reports whether some values are not known, and whether some keys are not either.
func (g *Gaps) Missing() (values, keys bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.causes) > 0, g.lackKeys
}

// ExcuseUnset reports whether a check may go on with [StandIn] for a variable that this machine's environment lacks.
func ExcuseUnset(ctx context.Context, variable string) bool {
	return gapsOf(ctx).excuse("$"+variable, fmt.Errorf("sdb.get: the variable %s is not set", variable), false)
}

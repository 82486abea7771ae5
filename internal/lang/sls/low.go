package sls

import (
	"cmp"
	"errors"
	"io/fs"
	"math"

	"github.com/sshplan/sshplan/internal/value"
)

// Low returns the states as state.show_lowstate does: in order, each as one flat map. The list is the caller's own.
func (c *Compiled) Low() *value.List {
	chunks := value.NewList()
	for i := range c.States {
		s := &c.States[i]
		low := value.MapOf("state", s.Module, "name", s.Name, "__sls__", s.SLS, "__env__", s.Saltenv, "__id__", s.ID)
		value.Merge(low, s.Args.Clone(), false)
		for _, r := range s.Requisites {
			if !low.Has(r.Kind) {
				low.Set(r.Kind, value.NewList())
			}
			targets, _ := low.Get(r.Kind)
			targets.(*value.List).Append(value.MapOf(r.Module, r.Pattern))
		}
		if low.Set("order", s.rank); s.rank == math.Trunc(s.rank) {
			low.Set("order", int(s.rank))
		}
		low.Set("fun", s.Function)
		chunks.Append(low)
	}
	return chunks
}

// HasSLS reports whether an environment has all of some state files.
func (t *Tree) HasSLS(env string, names []string) (bool, error) {
	for _, name := range names {
		if _, err := t.states.byStem(cmp.Or(env, baseEnv), pathOf(name)); errors.Is(err, fs.ErrNotExist) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

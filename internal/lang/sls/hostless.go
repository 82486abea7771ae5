package sls

import (
	"errors"
	"slices"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// doesWithoutHost reports whether err only says that a host is needed, in a check that goes on without one.
func (r *renderer) doesWithoutHost(err error) bool {
	return err != nil && errors.Is(err, diag.ErrNeedsHost) && jinja.UnknownsOf(r.ctx) != nil
}

// leaveOut notes a file of which nothing can be told, such as one in Python.
func (r *renderer) leaveOut(f *file) {
	u := jinja.UnknownsOf(r.ctx)
	u.NeededAt(value.Origin{File: f.shown})
	u.Opaque = true
}

// guessMatch stands in for the answer to a top file's target.
func (r *renderer) guessMatch(rule topRule) bool {
	u := jinja.UnknownsOf(r.ctx)
	u.NeededAt(rule.origin)
	u.Opaque = u.Opaque || u.Otherwise
	return !u.Otherwise
}

// anyChoice stands in for grains.filter_by in a check that lacks the grain. Its dict has each key that any
// choice has, with an unknown value, so a key that none has is still found out. Otherwise it returns err.
func anyChoice(call jinja.Call, args modules.Args, err error) (value.Value, error) {
	u := jinja.UnknownsOf(call)
	if u == nil || !errors.Is(err, diag.ErrNeedsHost) {
		return nil, err
	}
	argument := func(position int, name string) value.Value {
		if position < args.Positional.Len() {
			return args.Positional.Items[position]
		}
		v, _ := args.Named.Get(name)
		return v
	}
	var choices []value.Value
	table, _ := argument(0, "lookup_dict").(*value.Map)
	for _, choice := range table.All() {
		choices = append(choices, choice)
	}
	keys := value.NewMap()
	for _, choice := range slices.Concat(choices, []value.Value{argument(2, "merge")}) {
		m, isMap := choice.(*value.Map)
		if !isMap && value.Truth(choice) {
			return nil, err
		}
		for key := range m.All() {
			keys.Set(key, u.New())
		}
	}
	u.NeededAt(call.Place())
	return keys, nil
}

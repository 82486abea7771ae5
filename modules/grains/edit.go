package grains

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/grains"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// grain is what stands at a path, with a copy of the top-level grain that holds it.
type grain struct {
	steps []string
	value value.Value
	found bool
	top   *value.Map // that one grain by its name, or empty
}

func readGrain(ctx context.Context, c *modules.Call, path, delimiter string) (grain, error) {
	g := grain{steps: strings.Split(path, delimiter), top: value.NewMap()}
	if path == "" || delimiter == "" {
		return g, errors.New("a grain's name and delimiter must not be empty")
	}
	top, found, err := c.Facts.Grain(ctx, g.steps[0])
	if found {
		g.top.Set(g.steps[0], value.Clone(top))
	}
	g.value, g.found = value.Traverse(g.top, path, delimiter)
	return g, err
}

// edit is a change to top-level grains.
type edit struct {
	grains *value.Map
	// destructive removes those that are None.
	destructive bool
}

func isContainer(v value.Value) bool {
	switch v.(type) {
	case *value.Map, *value.List:
		return true
	}
	return false
}

// replace is with, but without force it refuses to put anything in the place of
// a list or a map, or one of those in the place of a plain value.
func (g grain) replace(v value.Value, force, destructive bool) (edit, error) {
	path := strings.Join(g.steps, ":")
	switch {
	case force:
	case isContainer(g.value):
		return edit{}, fmt.Errorf("The key '%s' exists but is a dict or a list. Use 'force=True' to overwrite.", path)
	case g.value != nil && isContainer(v):
		return edit{}, fmt.Errorf("The key '%s' exists and the given value is a dict or a list. Use 'force=True' to overwrite.", path)
	}
	return g.with(v, force, destructive)
}

// with returns the edit that puts v at the grain's path.
func (g grain) with(v value.Value, force, destructive bool) (edit, error) {
	const separator = "\x00"
	top := g.top.Clone()
	for last := len(g.steps) - 1; last > 0; last-- {
		step := g.steps[last]
		parent, found := value.Traverse(top, strings.Join(g.steps[:last], separator), separator)
		if !found {
			parent = value.NewMap()
		}
		switch holder := parent.(type) {
		case *value.Map:
			if holder.Set(step, v); v == nil && destructive {
				holder.Delete(step)
			}
		case *value.List:
			putInList(holder, step, v)
		default:
			if parent != step && !force {
				return edit{}, fmt.Errorf("The key '%s' value is '%s', which is different from the provided key '%s'. Use 'force=True' to overwrite.",
					strings.Join(g.steps[:last], ":"), value.Str(parent), step)
			}
			parent = value.MapOf(step, v)
		}
		v = parent
	}
	return edit{value.MapOf(g.steps[0], v), destructive}, nil
}

// putInList sets a key in a list of maps. An item that is the key itself becomes such a map.
func putInList(list *value.List, key string, v value.Value) {
	placed := false
	for i, item := range list.Items {
		if m, ok := item.(*value.Map); ok && m.Has(key) {
			m.Set(key, v)
			placed = true
		} else if item == key {
			list.Items[i], placed = value.MapOf(key, v), true
		}
	}
	if !placed {
		list.Append(value.MapOf(key, v))
	}
}

// list returns the grain's items. With convert, a plain value is a list of one.
func (g grain) list(convert bool) (list *value.List, ok bool) {
	switch list, isList := g.value.(*value.List); {
	case isList:
		return list, true
	case !g.found || (convert && g.value == nil):
		return value.NewList(), true
	}
	return value.NewList(g.value), convert
}

func (g grain) withItems(list *value.List, added, removed []value.Value) (edit, error) {
	items := slices.DeleteFunc(slices.Clone(list.Items), value.NewList(removed...).Contains)
	return g.with(value.NewList(append(items, added...)...), false, false)
}

func (e edit) save(ctx context.Context, c *modules.Call) error {
	file, err := hostfile.Read(ctx, c, grains.File)
	if err != nil {
		return err
	}
	own, err := grains.ParseFile(file.Text)
	if err != nil {
		return err
	}
	for name, v := range e.grains.All() {
		if own.Set(name, v); v == nil && e.destructive {
			own.Delete(name)
		}
	}
	text := saltyaml.Dump(own, saltyaml.DumpOptions{SortKeys: true})
	if text != file.Text {
		if err := hostfile.Write(ctx, c, hostfile.Change{Path: grains.File, Data: []byte(text), MakeDirs: true}); err != nil {
			return err
		}
	}
	c.Facts.RefreshGrains()
	return e.warnIfHidden(ctx, c)
}

func (e edit) warnIfHidden(ctx context.Context, c *modules.Call) error {
	for name, wanted := range e.grains.All() {
		now, _, err := c.Facts.Grain(ctx, value.Str(name))
		if err != nil {
			return err
		}
		if !value.Equal(now, wanted) {
			c.Log(modules.Warning, fmt.Sprintf("%s is changed, but the grain '%s' is not: it comes from the inventory or from the system", grains.File, value.Str(name)))
		}
	}
	return nil
}

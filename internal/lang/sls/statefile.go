package sls

import (
	"iter"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/value"
)

// stateFile is what one rendered state file declares. It is shared between
// hosts, and never changes.
type stateFile struct {
	unit
	serial     uint64 // unique in its Tree
	size       int    // of its text
	blocks     []block
	extensions []block
	includes   []want
	exclusions []exclusion
	faults     diag.List
	rendering  Rendering
}

type stateFileKey struct {
	textKey
	env, name string
	// mayStandIn keeps what a check made of a file without its key from the real run.
	mayStandIn bool
}

// block is all that stands under one ID.
type block struct {
	id, sls, env string
	origin       value.Origin
	declarations []declaration
}

// declaration is one module's part of a block.
type declaration struct {
	module, function string
	origin           value.Origin
	args             *value.Map
	functionAt       int // how many arguments stand before the function
	autoOrder        int // its order if it gives none; 0 for one that extend added
}

// exclusion drops the state with an ID, or those of the files that match a glob.
type exclusion struct{ kind, pattern string }

// items yields the items of a list, or else v itself unless it is None.
func items(v value.Value, at value.Origin) iter.Seq2[value.Value, value.Origin] {
	return func(yield func(value.Value, value.Origin) bool) {
		list, isList := v.(*value.List)
		if !isList && v != nil {
			yield(v, at)
		}
		for i := range list.Len() {
			if !yield(list.Items[i], list.Origin(i)) {
				return
			}
		}
	}
}

// isName reports whether v can be taken as text, even if YAML made a number of it.
func isName(v value.Value) bool {
	switch v.(type) {
	case nil, *value.List, *value.Map:
		return false
	}
	return v != ""
}

// fileReader checks the shape of a file's data, as Salt's verify_high does.
type fileReader struct {
	*stateFile
	warn func(string)
}

func readStateFile(u unit, data value.Value, warn func(string)) *stateFile {
	r := fileReader{&stateFile{unit: u}, warn}
	body, isMap := data.(*value.Map)
	if !isMap && value.Truth(data) {
		r.faults.Add(value.Origin{File: u.file.shown}, "SLS %s does not render to a dictionary", u.name)
	}
	for key, v := range body.All() {
		switch at := body.KeyOrigin(key); key {
		case "include":
			r.readIncludes(v, at)
		case "exclude", "__exclude__":
			if _, isList := v.(*value.List); !isList {
				r.faults.Add(at, "Exclude Declaration in SLS %s is not formed as a list", u.name)
				continue
			}
			r.exclusions = append(r.exclusions, readExclusions(v, &r.faults)...)
		case "extend", "__extend__":
			r.readExtensions(v, at)
		default:
			if id, _ := key.(string); !strings.HasPrefix(id, "__") {
				r.blocks = append(r.blocks, r.readBlock(key, v, at))
			}
		}
	}
	return r.stateFile
}

func (r fileReader) warnAt(at value.Origin, format string, args ...any) {
	r.warn(diag.Errorf(at, format, args...).Error())
}

func (r fileReader) readIncludes(v value.Value, at value.Origin) {
	if _, isList := v.(*value.List); !isList || r.file == nil {
		r.faults.Add(at, "Include Declaration in SLS %s is not formed as a list", r.name)
		return
	}
	for entry, at := range items(v, at) {
		env := r.env
		if m, ok := entry.(*value.Map); ok && m.Len() == 1 {
			key, name := m.At(0)
			env, entry, at = value.Str(key), name, m.Origin(key)
		}
		name := value.Text(entry, at)
		switch ref, ok := relativeReference(env, name, r.file); {
		case !isName(entry):
			r.faults.Add(at, "Badly formatted include in SLS '%s:%s': expected NAME or 'ENV: NAME'", r.env, r.name)
		case !ok:
			r.faults.Add(at, "Attempted relative include of '%s' within SLS '%s:%s' goes beyond top level package", name, r.env, r.name)
		default:
			r.includes = append(r.includes, want{reference: ref, origin: at})
		}
	}
}

func readExclusions(v value.Value, faults *diag.List) []exclusion {
	var all []exclusion
	for entry, at := range items(v, value.Origin{}) {
		var kind value.Value = "sls"
		if m, ok := entry.(*value.Map); ok && m.Len() == 1 {
			kind, entry = m.At(0)
			at = m.Origin(kind)
		}
		if (kind != "sls" && kind != "id") || !isName(entry) {
			faults.Add(at, "An entry of exclude must be 'sls: NAME' or 'id: ID'")
			continue
		}
		all = append(all, exclusion{value.Str(kind), value.Text(entry, at)})
	}
	return all
}

func (r fileReader) readExtensions(v value.Value, at value.Origin) {
	for group := range items(v, at) {
		extensions, ok := group.(*value.Map)
		if !ok {
			r.faults.Add(at, "Extension value in SLS '%s' is not a dictionary", r.name)
		}
		for id, body := range extensions.All() {
			r.extensions = append(r.extensions, r.readBlock(id, body, extensions.KeyOrigin(id)))
		}
	}
}

func (r fileReader) readBlock(id, v value.Value, at value.Origin) block {
	b := block{id: value.Text(id, at), sls: r.name, env: r.env, origin: at}
	if _, ok := id.(string); !ok {
		r.faults.Add(at, "ID '%s' in SLS '%s' is not formed as a string, but is a %s. It may need to be quoted.", b.id, b.sls, value.TypeName(id))
	}
	if short, _ := v.(string); strings.Contains(short, ".") && !strings.Contains(short, " ") {
		v = value.MapOf(short, value.NewList())
	}
	body, ok := v.(*value.Map)
	if !ok {
		r.faults.Add(at, "ID %s in SLS %s is not a dictionary", b.id, b.sls)
	}
	if sls, ok := body.Get("__sls__"); ok {
		b.sls = value.Str(sls)
	}
	if env, ok := body.Get("__env__"); ok {
		b.env = value.Str(env)
	}
	// Salt's _handle_state_decls moves "module.function" keys behind the plain ones.
	for _, dotted := range []bool{false, true} {
		for key, args := range body.All() {
			if name := value.Str(key); strings.Contains(name, ".") == dotted && !strings.HasPrefix(name, "__") {
				r.addDeclaration(&b, name, args, orOrigin(body.KeyOrigin(key), at))
			}
		}
	}
	return b
}

func orOrigin(at, fallback value.Origin) value.Origin {
	if at.File == "" {
		return value.Origin{File: fallback.File, Line: fallback.Line}
	}
	return at
}

func (b *block) declaration(module string) *declaration {
	if i := slices.IndexFunc(b.declarations, func(d declaration) bool { return d.module == module }); i >= 0 {
		return &b.declarations[i]
	}
	return nil
}

func (r fileReader) addDeclaration(b *block, key string, body value.Value, at value.Origin) {
	module, function, _ := strings.Cut(key, ".")
	list, isList := body.(*value.List)
	switch {
	case body == nil:
		r.faults.Add(at, "ID '%s' in SLS '%s' contains a short declaration (%s) with a trailing colon. When not passing any arguments to a state, the colon must be omitted.", b.id, b.sls, key)
	case !isList:
		r.faults.Add(at, "State '%s' in SLS '%s' is not formed as a list; start each argument with '- '", b.id, b.sls)
	case b.declaration(module) != nil:
		r.faults.Add(at, "ID '%s' in SLS '%s' contains multiple state declarations of the same type", b.id, b.sls)
	case key == "require" || key == "watch":
		r.warnAt(at, "'%s' of '%s' is ignored, as in Salt: it must be an argument of the state ('- %[1]s:')", key, b.id)
	default:
		d := declaration{module: module, function: function, origin: at, args: value.NewMap(), functionAt: list.Len()}
		for item, itemAt := range items(list, at) {
			r.addArgument(b, &d, item, orOrigin(itemAt, at))
		}
		b.declarations = append(b.declarations, d)
	}
}

func (r fileReader) addArgument(b *block, d *declaration, item value.Value, at value.Origin) {
	switch item := item.(type) {
	case nil:
	case string:
		if strings.ContainsAny(strings.TrimSpace(item), " \u00a0:") {
			r.faults.Add(at, `The function "%s" in state "%s" in SLS "%s" is not a name; an argument needs a colon and a plain space, as in "- name: value"`, item, b.id, b.sls)
		} else if d.function != "" {
			r.faults.Add(at, "Too many functions declared in state '%s' in SLS '%s': '%s' and '%s'", d.module, b.sls, d.function, item)
		}
		d.function, d.functionAt = item, d.args.Len()
	case *value.Map:
		for key, v := range item.All() {
			keyAt := orOrigin(item.KeyOrigin(key), at)
			if old, again := d.args.Get(key); again && !value.Equal(old, v) {
				r.warnAt(keyAt, "'%s' is given twice in '%s'; as in Salt, only the last one counts", value.Str(key), b.id)
			}
			d.args.SetAt(key, v, keyAt, item.Origin(key))
		}
	default:
		r.faults.Add(at, "An argument of '%s' in SLS '%s' is a %s, not 'name: value'", b.id, b.sls, value.TypeName(item))
	}
}

package signature

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/value"
)

// Decode fills target, a pointer to the signature's struct.
func (s *Signature) Decode(target any, positional *value.List, named *value.Map) error {
	d := decoding{Signature: s, target: reflect.ValueOf(target).Elem(), given: make([]bool, len(s.Params))}
	if err := s.setDefaults(d.target); err != nil {
		return err
	}
	if err := d.positional(positional); err != nil {
		return err
	}
	if err := d.named(named); err != nil {
		return err
	}
	for i, param := range s.Params {
		if param.Required && !d.given[i] {
			return &MissingError{Function: s.Name, Param: param.Name}
		}
	}
	if validator, ok := target.(interface{ Validate() error }); ok {
		return validator.Validate()
	}
	return nil
}

func (s *Signature) setDefaults(target reflect.Value) error {
	for _, param := range s.Params {
		if param.Default != "" {
			text := param.Default
			if text == "''" { // a tag has no other way to declare empty text
				text = ""
			}
			if err := assign(target.FieldByIndex(param.field), text, value.Origin{}); err != nil {
				return err
			}
		}
	}
	return nil
}

type decoding struct {
	*Signature
	target reflect.Value
	given  []bool
}

func (d decoding) positional(args *value.List) error {
	if args == nil {
		return nil
	}
	for i, arg := range args.Items {
		if i < len(d.Params) && !d.Params[i].variadic() {
			if err := d.set(i, arg, args.Origin(i)); err != nil {
				return err
			}
			continue
		}
		if d.rest == nil {
			return &diag.Diagnostic{Code: diag.BadArgument, At: args.Origin(i), Message: fmt.Sprintf("%s takes at most %d arguments by position, not %d", d.Name, i, args.Len())}
		}
		d.target.FieldByIndex(d.rest).Set(reflect.ValueOf(args.Items[i:]))
		break
	}
	return nil
}

func (d decoding) named(args *value.Map) error {
	var others *value.Map
	if d.kwargs != nil {
		others = value.NewMap()
		d.target.FieldByIndex(d.kwargs).Set(reflect.ValueOf(others))
	}
	for key, arg := range args.All() {
		name := value.Text(key, args.KeyOrigin(key))
		i, declared := d.byName[name]
		switch {
		case declared && d.given[i] && arg != nil:
			return &diag.Diagnostic{Code: diag.BadArgument, At: args.KeyOrigin(key), Message: fmt.Sprintf("%s got '%s' twice", d.Name, d.Params[i].Name)}
		case declared:
			if err := d.set(i, arg, args.Origin(key)); err != nil {
				return err
			}
		case others != nil:
			others.SetAt(key, arg, args.KeyOrigin(key), args.Origin(key))
		case !d.Accepts(name):
			return d.Unknown(name, args.KeyOrigin(key))
		}
	}
	return nil
}

func (d decoding) set(i int, arg value.Value, at value.Origin) error {
	field := d.target.FieldByIndex(d.Params[i].field)
	if arg == nil && field.Kind() != reflect.Interface {
		return nil
	}
	d.given[i] = true
	if err := assign(field, arg, at); err != nil {
		return &diag.Diagnostic{Code: diag.BadArgument, At: at, Message: fmt.Sprintf("'%s' of %s: %v", d.Params[i].Name, d.Name, err)}
	}
	return nil
}

// FunctionKeys returns the "mod.fun" keys with which module.run's arguments begin. There are none in its older form.
func FunctionKeys(args *value.Map) []string {
	var keys []string
	for key := range args.All() {
		if name := value.Str(key); strings.Contains(name, ".") {
			keys = append(keys, name)
		} else if name != "name" {
			break
		}
	}
	return keys
}

// Listed reads arguments from a list in which maps are named ones and all else is positional.
func Listed(listed value.Value, at value.Origin) (positional *value.List, named *value.Map) {
	positional, named = value.NewList(), value.NewMap()
	list, isList := listed.(*value.List)
	if !isList {
		list = value.NewList()
		if listed != nil {
			list.AppendAt(listed, at)
		}
	}
	for i, item := range list.Items {
		if more, isMap := item.(*value.Map); isMap {
			value.Merge(named, more, false)
		} else {
			positional.AppendAt(item, list.Origin(i))
		}
	}
	return positional, named
}

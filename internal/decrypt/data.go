package decrypt

import (
	"errors"
	"fmt"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

// leaf is a value that is no map or list.
type leaf struct {
	value value.Value
	at    value.Origin
	// path holds the keys that lead to it, without the places in lists.
	path []value.Value
}

func eachLeaf(v value.Value, visit func(leaf)) { leaf{value: v}.each(visit) }

func (l leaf) each(visit func(leaf)) {
	if len(l.path) > value.MaxDepth {
		return
	}
	switch v := l.value.(type) {
	case *value.Map:
		for key, inner := range v.All() {
			leaf{inner, v.Origin(key), append(l.path, key)}.each(visit)
		}
	case *value.List:
		for i := range v.Len() {
			leaf{v.Items[i], v.Origin(i), append(l.path, nil)}.each(visit)
		}
	default:
		visit(l)
	}
}

// replaceTexts returns a copy of parsed data in which replace has had its way with each text but the keys.
func replaceTexts(v value.Value, at value.Origin, replace func(string, value.Origin) value.Value) value.Value {
	switch v := v.(type) {
	case *value.Map:
		m := v.Copy()
		for key, inner := range v.All() {
			m.SetAt(key, replaceTexts(inner, v.Origin(key), replace), v.KeyOrigin(key), v.Origin(key))
		}
		return m
	case *value.List:
		list := value.NewList()
		for i, inner := range v.Items {
			list.AppendAt(replaceTexts(inner, v.Origin(i), replace), v.Origin(i))
		}
		return list
	case string:
		return replace(v, at)
	}
	return v
}

// parseDocument reads JSON or YAML.
func parseDocument(text, file string) (data value.Value, isJSON bool, err error) {
	if data, err := value.ParseJSON([]byte(text)); err == nil {
		return data, true, nil
	}
	data, err = saltyaml.Load(text, saltyaml.Options{File: file})
	return data, false, err
}

// unreadable stands in for a parser's error, which may quote the text.
func unreadable(what string, err error) error {
	where := ""
	if fault, is := errors.AsType[*saltyaml.Error](err); is && fault.Line > 0 {
		where = fmt.Sprintf(" (see its line %d)", fault.Line)
	}
	return damagedError(what + " is not valid YAML or JSON" + where)
}

// damagedError is a fault in the data, which no key would mend.
type damagedError string

func (e damagedError) Error() string { return string(e) }

// IsDamaged reports whether an error is such a fault.
func IsDamaged(err error) bool {
	_, damaged := errors.AsType[damagedError](err)
	return damaged
}

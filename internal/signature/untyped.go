package signature

import (
	"reflect"
	"strconv"

	"github.com/sshplan/sshplan/internal/value"
)

// Untyped describes a function that is not written in Go, from each parameter's Name, Default and Required.
// Its arguments may be any value. One with the name of a credential is a secret, and a name that comes again is dropped.
func Untyped(name, help string, params []Param) *Signature {
	var fields []reflect.StructField
	seen := map[string]bool{}
	for _, param := range params {
		if seen[param.Name] {
			continue
		}
		seen[param.Name] = true
		fieldType, tag := reflect.TypeFor[value.Value](), param.Name
		switch {
		case param.Name == "*args":
			fieldType, tag = reflect.TypeFor[[]value.Value](), ",args"
		case param.Name == "**kwargs":
			fieldType, tag = mapType, ",kwargs"
		case param.Required:
			tag += ",required"
		}
		if credentialName.MatchString(param.Name) {
			tag += ",secret"
		}
		tags := "salt:" + strconv.Quote(tag) + " default:" + strconv.Quote(param.Default)
		fields = append(fields, reflect.StructField{Name: "Field" + strconv.Itoa(len(fields)), Type: fieldType, Tag: reflect.StructTag(tags)})
	}
	s := New(reflect.StructOf(fields), name, nil, help, nil)
	s.untyped = true
	return s
}

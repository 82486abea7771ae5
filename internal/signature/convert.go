package signature

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/duration"
	"github.com/sshplan/sshplan/internal/value"
)

type argDecoder interface {
	DecodeArg(v value.Value, at value.Origin) error
}

var (
	decoderType  = reflect.TypeFor[argDecoder]()
	durationType = reflect.TypeFor[time.Duration]()
	secondsType  = reflect.TypeFor[SecondsText]()
	mapType      = reflect.TypeFor[*value.Map]()
	stringsType  = reflect.TypeFor[[]string]()
)

// typeName describes a field's type for the reference. It is "" for one that cannot be decoded.
func typeName(t reflect.Type) string {
	switch {
	case reflect.PointerTo(t).Implements(decoderType), t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return "value"
	case t == durationType, t == secondsType:
		return "seconds"
	case t == mapType:
		return "map"
	case t.ConvertibleTo(stringsType):
		return "list"
	case t.Kind() == reflect.Pointer:
		return typeName(t.Elem())
	}
	return map[reflect.Kind]string{reflect.String: "text", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Float64: "number"}[t.Kind()]
}

func assign(field reflect.Value, v value.Value, at value.Origin) error {
	if decoder, ok := field.Addr().Interface().(argDecoder); ok {
		return decoder.DecodeArg(v, at)
	}
	if field.Kind() == reflect.Pointer && field.Type() != mapType {
		field.Set(reflect.New(field.Type().Elem()))
		return assign(field.Elem(), v, at)
	}
	converted, err := convert(field.Type(), v, at)
	if err != nil {
		return err
	}
	if converted == nil {
		field.SetZero()
	} else {
		field.Set(reflect.ValueOf(converted).Convert(field.Type()))
	}
	return nil
}

func convert(t reflect.Type, v value.Value, at value.Origin) (any, error) {
	switch t {
	case durationType:
		return Seconds(v)
	case secondsType:
		return secondsText(v, at)
	case mapType:
		return Map(v)
	}
	switch t.Kind() {
	case reflect.String:
		return Text(v, at)
	case reflect.Bool:
		return Bool(v)
	case reflect.Int:
		return Int(v)
	case reflect.Float64:
		return number(v)
	case reflect.Slice:
		return Strings(v, at)
	default:
		return v, nil
	}
}

func expected(what string, v value.Value) error {
	const longest = 60
	shown := []rune(value.Repr(v))
	if len(shown) > longest {
		shown = append(shown[:longest], '…')
	}
	return fmt.Errorf("expected %s, not %s", what, string(shown))
}

// Text returns a scalar as it was spelt.
func Text(v value.Value, at value.Origin) (string, error) {
	if at.Spelling != "" {
		return at.Spelling, nil
	}
	switch v.(type) {
	case *value.Map:
		return "", fmt.Errorf("%w (quote text that holds ': ')", expected("text", v))
	case *value.List:
		return "", expected("text", v)
	}
	return value.Text(v, at), nil
}

// Bool also takes a quoted boolean, and 0 or 1.
func Bool(v value.Value) (bool, error) {
	switch strings.ToLower(value.Str(v)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0", "":
		return false, nil
	}
	return false, expected("true or false", v)
}

// Int also takes a quoted whole number.
func Int(v value.Value) (int, error) {
	if n, ok := v.(int); ok {
		return n, nil
	}
	if n, err := strconv.Atoi(value.Str(v)); err == nil {
		return n, nil
	}
	f, err := number(v)
	if err != nil || f != math.Trunc(f) || math.Abs(f) > 1<<53 {
		return 0, expected("a whole number", v)
	}
	return int(f), nil
}

func number(v value.Value) (float64, error) {
	f, err := strconv.ParseFloat(strings.TrimSpace(value.Str(v)), 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, expected("a number", v)
	}
	return f, nil
}

// Seconds reads a length of time: a number of seconds, or a time with units.
func Seconds(v value.Value) (time.Duration, error) {
	span, ok := duration.Parse(value.Str(v))
	if !ok {
		return 0, expected("a number of seconds or a time such as 5m", v)
	}
	return span, nil
}

// SecondsText is an argument that goes to a program which takes whole seconds. A number stays
// as it was written, since programs give -1 and 0 meanings of their own.
type SecondsText string

func secondsText(v value.Value, at value.Origin) (string, error) {
	if _, err := number(v); err == nil || v == "" {
		return Text(v, at)
	}
	span, err := Seconds(v)
	return strconv.Itoa(int(math.Ceil(span.Seconds()))), err
}

// Strings takes one scalar or a list of them.
func Strings(v value.Value, at value.Origin) ([]string, error) {
	list, isList := v.(*value.List)
	if !isList {
		text, err := Text(v, at)
		return []string{text}, err
	}
	texts := make([]string, list.Len())
	for i, item := range list.Items {
		if item == nil {
			return nil, errors.New("the list has an empty item")
		}
		var err error
		if texts[i], err = Text(item, list.Origin(i)); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// Map takes a map, or a list of maps as Salt's repack_dictlist does.
func Map(v value.Value) (*value.Map, error) {
	switch v := v.(type) {
	case *value.Map:
		return v, nil
	case *value.List:
		merged := value.NewMap()
		for _, item := range v.Items {
			part, ok := item.(*value.Map)
			if !ok {
				return nil, expected("'key: value' in each item", item)
			}
			value.Update(merged, part)
		}
		return merged, nil
	}
	return nil, expected("a map", v)
}

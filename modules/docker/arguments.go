package docker

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
)

// flatten reads the forms that Salt takes for a list: a text with commas, a list, a map, or a list of maps.
func flatten(v modules.Value, entry func(key string, v modules.Value) string) (items []string) {
	if text, isText := v.(string); isText {
		return client.Items(text)
	}
	for _, item := range value.Listed(v) {
		entries, isMap := item.(*modules.Map)
		if !isMap {
			items = append(items, value.Str(item))
		}
		for key, v := range entries.All() {
			items = append(items, entry(value.Str(key), v))
		}
	}
	return items
}

// items is a list in which an entry of a map is written key:value.
type items []string

func (l *items) DecodeArg(v modules.Value, _ modules.Origin) error {
	*l = flatten(v, func(key string, v modules.Value) string {
		if mount, isMap := v.(*modules.Map); isMap { // as the API has a bind
			target, _ := mount.Get("bind")
			readOnly, _ := mount.Get("ro")
			mode, hasMode := mount.Get("mode")
			if !hasMode {
				mode = map[bool]string{true: "ro", false: "rw"}[value.Truth(readOnly)]
			}
			return key + ":" + value.Str(target) + ":" + value.Str(mode)
		}
		if !value.Truth(v) {
			return key
		}
		return key + ":" + value.Str(v)
	})
	return nil
}

// pairs is a list of key=value, in the order of its keys.
type pairs []string

func (l *pairs) DecodeArg(v modules.Value, _ modules.Origin) error {
	*l = flatten(v, func(key string, v modules.Value) string {
		if v == nil {
			v = ""
		}
		return key + "=" + value.Str(v)
	})
	slices.SortStableFunc(*l, func(a, b string) int { return strings.Compare(keyOf(a), keyOf(b)) })
	return nil
}

func keyOf(pair string) string {
	key, _, _ := strings.Cut(pair, "=")
	return key
}

// commandLine is a list of words, or a text that is split as a shell would.
type commandLine []string

func (l *commandLine) DecodeArg(v modules.Value, at modules.Origin) (err error) {
	if text, isText := v.(string); isText {
		*l, err = shell.Split(text)
	} else {
		*l, err = signature.Strings(v, at)
	}
	if *l == nil {
		*l = commandLine{} // given, but empty
	}
	return err
}

// restartPolicy is a text, since YAML reads the policy "no" as false.
type restartPolicy string

func (p *restartPolicy) DecodeArg(v modules.Value, _ modules.Origin) error {
	if *p = restartPolicy(value.Str(v)); v == false {
		*p = "no"
	}
	return nil
}

// flagsOf returns the options for the fields of a struct that have the tag "flag".
func flagsOf(options any) (words []string) {
	for field, v := range reflect.ValueOf(options).Fields() {
		switch flag := field.Tag.Get("flag"); {
		case flag == "" || v.IsZero():
		case v.Kind() == reflect.Bool:
			words = append(words, "--"+flag)
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				words = append(words, "--"+flag+"="+v.Index(i).String())
			}
		default:
			words = append(words, "--"+flag+"="+v.String())
		}
	}
	return words
}

// attachment is a container's place in a network.
type attachment struct {
	network, ipv4, ipv6 string
	aliases, links      []string
}

// flags returns the options of "network connect", or of "create", which has another name for an alias.
func (a attachment) flags(alias string) []string {
	words := client.Options("--ip", a.ipv4, "--ip6", a.ipv6)
	for _, name := range a.aliases {
		words = append(words, alias, name)
	}
	for _, link := range a.links {
		words = append(words, "--link", link)
	}
	return words
}

// attachments is the argument networks.
type attachments []attachment

func (l *attachments) DecodeArg(v modules.Value, _ modules.Origin) error {
	var failure error
	settings := map[string]*modules.Map{}
	names := flatten(v, func(name string, v modules.Value) string {
		if v != nil {
			given, err := signature.Map(v)
			settings[name], failure = given, errors.Join(failure, err)
		}
		return name
	})
	*l = attachments{}
	for _, name := range names {
		a := attachment{network: name}
		for key, v := range settings[name].All() {
			var listed items
			_ = listed.DecodeArg(v, modules.Origin{}) // it takes any value
			switch key {
			case "ipv4_address":
				a.ipv4 = value.Str(v)
			case "ipv6_address":
				a.ipv6 = value.Str(v)
			case "aliases":
				a.aliases = listed
			case "links":
				a.links = listed
			default:
				return fmt.Errorf("a network takes aliases, links, ipv4_address and ipv6_address, not %v", key)
			}
		}
		*l = append(*l, a)
	}
	return failure
}

package source

import (
	"errors"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// List is a source argument: one source, or a list in which an item may be "source: hash".
type List struct {
	Sources, Hashes []string
}

// DecodeArg lets a List be an argument.
func (l *List) DecodeArg(v modules.Value, at modules.Origin) error {
	items, isList := v.(*value.List)
	if !isList {
		return l.add(v, at)
	}
	if items.Len() == 0 {
		return errors.New("the list of sources is empty")
	}
	for i, item := range items.Items {
		if err := l.add(item, items.Origin(i)); err != nil {
			return err
		}
	}
	return nil
}

func (l *List) add(item modules.Value, at modules.Origin) error {
	hash := ""
	if pair, ok := item.(*value.Map); ok && pair.Len() == 1 {
		item = pair.Keys()[0]
		if given, _ := pair.Get(item); given != nil {
			hash = value.Text(given, pair.Origin(item))
		}
	}
	name, err := signature.Text(item, at)
	if err == nil && name != "" {
		l.Sources, l.Hashes = append(l.Sources, name), append(l.Hashes, hash)
	}
	return err
}

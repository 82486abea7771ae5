package secret

import (
	"math/big"

	"github.com/sshplan/sshplan/internal/value"
)

// walk visits each key and each scalar in v. It enters a container once, so data that holds itself does no harm.
func walk(v value.Value, visit func(leaf value.Value, isKey bool)) {
	w := walker{visit: visit}
	w.walk(v, false)
}

type walker struct {
	visit   func(leaf value.Value, isKey bool)
	entered map[value.Value]bool
}

func (w *walker) walk(v value.Value, isKey bool) {
	switch v := value.Plain(v).(type) {
	case nil, bool, string, int, float64, *big.Int:
		w.visit(v, isKey)
	case *value.List:
		if v != nil && w.enter(v) {
			for _, item := range v.Items {
				w.walk(item, isKey)
			}
		}
	case *value.Map:
		if w.enter(v) {
			for key, item := range v.All() {
				w.walk(key, true)
				w.walk(item, false)
			}
		}
	}
}

func (w *walker) enter(container value.Value) bool {
	if w.entered == nil {
		w.entered = map[value.Value]bool{}
	}
	first := !w.entered[container]
	w.entered[container] = true
	return first
}

//go:build !linux

package system

import (
	"errors"

	"github.com/sshplan/sshplan/testenv/internal/machine"
)

// Check says why system hosts cannot run here.
func Check() error { return errors.New("system hosts need Linux") }

// NewRack fails as Check does.
func NewRack(machine.Spec) (machine.Rack, error) { return nil, Check() }

package embedded

import (
	"errors"

	"github.com/sshplan/sshplan/testenv/internal/machine"
)

func NewRack(machine.Spec) (machine.Rack, error) { return nil, errors.New("embedded hosts land in a few minutes") }

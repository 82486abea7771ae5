package lookup

import (
	"context"
	"encoding/hex"
	"fmt"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// AddPure adds a function that needs nothing but its arguments.
func AddPure[A any](r *modules.Registry, f modules.Function[A], answer func(A) (value.Value, error)) {
	Add(r, f, func(_ context.Context, _ *modules.Call, args A) (value.Value, error) { return answer(args) })
}

// Digest returns the checksum of text, in hex.
func Digest(algorithm, text string) (string, error) {
	start := hostfile.Algorithms[algorithm]
	if start == nil {
		return "", fmt.Errorf("Hash func '%s' is not supported.", algorithm)
	}
	sum := start()
	sum.Write([]byte(text))
	return hex.EncodeToString(sum.Sum(nil)), nil
}

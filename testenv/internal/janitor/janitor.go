// Package janitor cleans up after this process, even if it is killed.
package janitor

import (
	"bytes"
	"fmt"
	"os/exec"
	"sync"
)

// Start leaves a shell waiting to run script with args. It does so when this
// process dies or calls sweep, which waits for it.
func Start(script string, args ...string) (sweep func() error, err error) {
	const wait = "trap '' HUP INT TERM PIPE; read -r _\n"
	cmd := exec.Command("/bin/sh", append([]string{"-c", wait + script, "testenv-janitor"}, args...)...)
	cmd.Dir = "/"
	Detach(cmd)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	alive, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return sync.OnceValue(func() error {
		alive.Close()
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("cleaning up: %w: %s", err, &complaints)
		}
		return nil
	}), nil
}

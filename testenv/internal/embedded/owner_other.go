//go:build !unix

package embedded

import (
	"errors"
	"os"
	"os/exec"
)

var errNotUnix = errors.New("embedded hosts need a Unix")

func (owner) runs(*exec.Cmd)                    {}
func (owner) openPipe(string) (*os.File, error) { return nil, errNotUnix }
func killGroup(*os.Process)                     {}
func writeFile(string, string) error            { return errNotUnix }

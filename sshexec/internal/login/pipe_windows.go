package login

import (
	"errors"
	"os"
)

func openNamedPipe(string) (*os.File, error) { return nil, errors.ErrUnsupported }

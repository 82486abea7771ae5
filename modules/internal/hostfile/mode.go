package hostfile

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/modules"
)

// Mode is a file's permissions as Salt reports them: four octal digits. It is "" if not set.
type Mode string

// ModeOf returns the Mode of permission bits.
func ModeOf(bits uint32) Mode { return Mode(fmt.Sprintf("%04o", bits&0o7777)) }

// ParseMode reads octal digits, such as 644, 0644 or 0o644.
func ParseMode(text string) (Mode, error) {
	bits, err := strconv.ParseUint(strings.TrimPrefix(strings.Trim(text, `"' `), "0o"), 8, 12)
	if err != nil {
		return "", fmt.Errorf("expected an octal mode such as 0644, not '%s'", text)
	}
	return ModeOf(uint32(bits)), nil
}

// DecodeArg lets a Mode be an argument.
func (m *Mode) DecodeArg(v modules.Value, at modules.Origin) error {
	text, err := signature.Text(v, at)
	if err == nil && text != "" {
		*m, err = ParseMode(text)
	}
	return err
}

// Bits returns the permission bits.
func (m Mode) Bits() uint32 {
	bits, _ := strconv.ParseUint(string(m), 8, 12) // 0 if not set
	return uint32(bits)
}

// Word returns the mode for chmod. Without a fifth digit, GNU's keeps a directory's set-ID bits.
func (m Mode) Word() string { return fmt.Sprintf("%05o", m.Bits()) }

// unmasked gives the group no more than others have. On a file with an ACL, the group's bits
// are the mask, which may be far more than the group's own rights.
func (m Mode) unmasked() Mode {
	bits := m.Bits()
	return ModeOf(bits &^ (0o070 &^ (bits << 3)))
}

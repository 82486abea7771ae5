package words

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/sshplan/sshplan/internal/result"
)

// Color is the sequence that starts a colour.
type Color string

// The colours, as Salt's get_colors has them.
const (
	Red         Color = "\x1b[0;31m"
	Green       Color = "\x1b[0;32m"
	Cyan        Color = "\x1b[0;36m"
	LightRed    Color = "\x1b[0;1;31m"
	LightYellow Color = "\x1b[0;1;33m"
	Faint       Color = "\x1b[0;2m"
	Reset       Color = "\x1b[0;0m"
)

// StateColor is the colour that Salt gives a state.
func StateColor(s *result.State, changed bool) Color {
	switch {
	case s.Failed():
		return Red
	case s.Verdict == result.WouldChange:
		return LightYellow
	case changed:
		return Cyan
	}
	return Green
}

// Palette paints if it is true.
type Palette bool

// Code returns the colour's sequence, or "".
func (p Palette) Code(c Color) string {
	if !p {
		return ""
	}
	return string(c)
}

// Paint returns the text in the colour.
func (p Palette) Paint(c Color, text string) string {
	if !p || c == "" {
		return text
	}
	return string(c) + text + string(Reset)
}

// Terminal returns w if it is a terminal that can move its cursor, and else nil.
func Terminal(w io.Writer) *os.File {
	if file, ok := w.(*os.File); ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// PaletteFor paints only for a terminal, and not under NO_COLOR.
func PaletteFor(w io.Writer) Palette { return Terminal(w) != nil && os.Getenv("NO_COLOR") == "" }

package progress

import (
	"io"
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// screen keeps a picture at the foot of a terminal, below the lines that stay.
// It reads no input and handles no signal, so the terminal stays in its usual
// mode, is asked nothing, and turns Ctrl-C into SIGINT.
type screen struct {
	terminal *os.File
	program  *tea.Program // nil while nothing is drawn
	ended    chan struct{}
}

// picture is the model, and also the message that replaces it.
type picture string

func (picture) Init() tea.Cmd { return nil }

func (p picture) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if next, ok := msg.(picture); ok {
		return next, nil
	}
	return p, nil
}

func (p picture) View() tea.View {
	view := tea.NewView(string(p))
	view.DisableBracketedPasteMode = true
	// A hidden cursor would stay hidden after Ctrl-Z or a kill. The shape before
	// the first is the terminal's own, which the library then leaves alone.
	view.Cursor = &tea.Cursor{Position: tea.Position{Y: strings.Count(string(p), "\n")}, Shape: tea.CursorBlock - 1}
	return view
}

func (s *screen) size() (width, height int) {
	width, height, err := term.GetSize(int(s.terminal.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

func (s *screen) show(lines []string, text string) {
	if len(lines) > 0 {
		// The terminal itself wraps and scrolls any number of lines rightly.
		s.clear()
		_, _ = io.WriteString(s.terminal, strings.Join(lines, "\n")+"\n")
	}
	switch {
	case text == "":
		s.clear()
	case s.program == nil:
		s.start(picture(text + "\n"))
	default:
		s.wipeEcho()
		// An echoed Enter shifts the picture, which drawing only what changed would then garble.
		s.program.Send(tea.ClearScreen())
		s.program.Send(picture(text + "\n"))
	}
}

func (s *screen) start(first picture) {
	program := tea.NewProgram(first, tea.WithInput(nil), tea.WithOutput(s.terminal), tea.WithoutSignalHandler(), tea.WithColorProfile(colorprofile.ANSI))
	ended := make(chan struct{})
	s.program, s.ended = program, ended
	go func() {
		defer close(ended)
		_, _ = program.Run() // a job goes on when nobody can watch it
	}()
}

func (s *screen) clear() {
	if s.program == nil {
		return
	}
	s.program.Send(picture(""))
	s.program.Quit()
	<-s.ended
	s.program = nil
	s.wipeEcho()
}

// wipeEcho undoes what the terminal echoed, such as "^C", which moved the cursor
// behind the library's back. Between two pictures it rests on an empty line.
func (s *screen) wipeEcho() { _, _ = io.WriteString(s.terminal, "\r"+ansi.EraseLineRight) }

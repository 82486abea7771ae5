// Package progress shows what each host is doing while a job runs: as a live
// view on a terminal, and as plain lines elsewhere.
package progress

import (
	"io"
	"strings"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
)

// Options says how much a View shows.
type Options struct {
	// Verbose adds notes, and a line for every state on every host.
	Verbose bool
	// Stream adds commands' output as it comes.
	Stream  bool
	NoColor bool
}

const refreshInterval = 200 * time.Millisecond

// View shows a job's events. Its methods may be called at once.
type View struct {
	mu       sync.Mutex // over the board and the narrator; never held while writing
	board    board
	narrator narrator

	drawing sync.Mutex // over all that writes
	out     io.Writer
	screen  *screen // nil off a terminal

	stop      chan struct{}
	refresher sync.WaitGroup
	closing   sync.Once
}

// New returns a View that writes to out until it is closed.
func New(out io.Writer, o Options) *View {
	v := &View{out: out, stop: make(chan struct{})}
	if terminal := words.Terminal(out); terminal != nil {
		v.screen = &screen{terminal: terminal}
	}
	v.narrator = narrator{Options: o, board: &v.board, palette: words.PaletteFor(out) && !words.Palette(o.NoColor), live: v.screen != nil, lastBeat: time.Now()}
	v.refresher.Go(v.keepFresh)
	return v
}

// Show takes the next event. It does not wait for the output.
func (v *View) Show(e result.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.narrator.before(e)
	v.board.add(e)
	v.narrator.after(e)
}

// Pause clears the live view and writes nothing while f runs, so that f can ask a question.
func (v *View) Pause(f func()) {
	v.drawing.Lock()
	defer v.drawing.Unlock()
	v.settle()
	f()
}

// Close writes the lines that are due and clears the live view. A second call does nothing.
func (v *View) Close() {
	v.closing.Do(func() {
		close(v.stop)
		v.refresher.Wait()
		if v.drawing.TryLock() { // else a question is open, and the view is already cleared
			defer v.drawing.Unlock()
			v.settle()
		}
	})
}

func (v *View) settle() {
	if v.screen != nil {
		v.screen.clear()
	}
	v.mu.Lock()
	lines := v.narrator.take()
	v.mu.Unlock()
	v.write(lines)
}

func (v *View) write(lines []string) {
	if len(lines) > 0 {
		_, _ = io.WriteString(v.out, strings.Join(lines, "\n")+"\n") // a job goes on when nobody can watch it
	}
}

// keepFresh first draws after one interval, so a quick job never touches the terminal's state.
func (v *View) keepFresh() {
	ticker := time.NewTicker(refreshInterval)
	defer ticker.Stop()
	for {
		select {
		case <-v.stop:
			return
		case <-ticker.C:
			// A question that is still open must not keep Close waiting.
			if v.drawing.TryLock() {
				v.refresh(time.Now())
				v.drawing.Unlock()
			}
		}
	}
}

func (v *View) refresh(now time.Time) {
	if v.screen == nil {
		v.mu.Lock()
		v.narrator.tick(now)
		lines := v.narrator.take()
		v.mu.Unlock()
		v.write(lines)
		return
	}
	f := frame{palette: v.narrator.palette, now: now}
	f.width, f.height = v.screen.size()
	v.mu.Lock()
	v.narrator.tick(now)
	lines, picture := v.narrator.take(), f.draw(&v.board)
	v.mu.Unlock()
	v.screen.show(lines, picture)
}

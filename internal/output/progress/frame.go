package progress

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/sshplan/sshplan/internal/output/words"
)

// frame draws the live view at one moment.
type frame struct {
	palette       words.Palette
	width, height int
	now           time.Time
	lines         []string
}

// maxHeight leaves a tall terminal room for the lines that stay.
const maxHeight = 30

func (f *frame) draw(b *board) string {
	// A full line or a full screen would scroll.
	f.width, f.height = max(f.width-1, 1), max(min(f.height-3, maxHeight), 1)
	if b.interrupted && !b.paused {
		f.add(f.palette.Paint(words.LightYellow, leaveAdvice))
	}
	for _, s := range b.ownSteps() {
		f.add(s.doing(f.now))
	}
	lanes := slices.DeleteFunc(slices.Clone(b.lanes), func(l *lane) bool { return l.From != "" })
	for i, l := range lanes {
		f.lane(l, (f.height-len(f.lines))/(len(lanes)-i))
	}
	return strings.Join(f.lines[:min(len(f.lines), f.height)], "\n")
}

func (f *frame) add(line string) { f.lines = append(f.lines, words.Cut(line, f.width)) }

func (f *frame) lane(l *lane, height int) {
	title := words.Cut(l.title(), f.width/3)
	total := fmt.Sprintf("%d/%d  %s", l.finished()-l.skipped, len(l.Hosts), words.Seconds(f.now.Sub(l.started)))
	f.add(title + " " + f.bar(l, min(40, f.width-ansi.StringWidth(title)-len("10000/10000  10 min 10 s")-2)) + " " + total)
	f.add("  " + l.counts(f.now))
	rows, room := l.rows(), max(height-2, 0)
	if len(rows) > room {
		room = max(room-1, 0)
	}
	shown, rest := rows[:min(len(rows), room)], rows[min(len(rows), room):]
	nameWidth := 0
	for _, r := range shown {
		nameWidth = min(max(nameWidth, ansi.StringWidth(r.Host)), f.width/3)
	}
	for _, r := range shown {
		f.row(r, nameWidth)
	}
	if len(rest) > 0 && height > 2 {
		f.add("  " + f.palette.Paint(words.Faint, describeRest(rest)))
	}
}

// bar tells its parts apart by shape too, for those who see no colour.
func (f *frame) bar(l *lane, width int) string {
	var bar strings.Builder
	hosts, cells := 0, 0
	part := func(n int, color words.Color, cell string) {
		if n == 0 {
			return
		}
		hosts += n
		size := max(1, hosts*width/len(l.Hosts)-cells) // one failure in a thousand still shows
		cells += size
		bar.WriteString(f.palette.Paint(color, strings.Repeat(cell, size)))
	}
	part(l.done, words.Green, "█")
	part(l.failed, words.Red, "x")
	part(len(l.running), words.Cyan, "▒")
	return bar.String() + f.palette.Paint(words.Faint, strings.Repeat("·", max(0, width-cells)))
}

func (f *frame) row(r *row, nameWidth int) {
	line := "  " + words.Pad(words.Line(r.Host), nameWidth) + "  "
	if r.Total > 0 {
		digits := len(fmt.Sprint(r.Total))
		line += fmt.Sprintf("%*d/%d  ", digits, min(r.finished+1, r.Total), r.Total)
	}
	doing := r.doing(f.now, max(10, f.width-ansi.StringWidth(line)-len(", 10 min 10 s")))
	if r.Rebooting || r.LinkLost {
		f.add(line + f.palette.Paint(words.LightYellow, doing))
		return
	}
	if r.lastLine != "" {
		doing += "  " + f.palette.Paint(words.Faint, words.Cut(r.lastLine, f.width))
	}
	f.add(line + doing)
}

func describeRest(rows []*row) string {
	rebooting, lost := 0, 0
	for _, r := range rows {
		if r.Rebooting {
			rebooting++
		} else if r.LinkLost {
			lost++
		}
	}
	text := fmt.Sprintf("and %d more", len(rows))
	if rebooting > 0 {
		text += fmt.Sprintf(", %d of them rebooting", rebooting)
	}
	if lost > 0 {
		text += fmt.Sprintf(", %d with the link lost", lost)
	}
	return text
}

package slsutil

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/value"
)

// The default words are Salt's, so that files which it wrote do not change.
type bannerArgs struct {
	Width   int     `salt:"width" default:"72" help:"The width of the box."`
	Comment string  `salt:"commentchar" default:"#" help:"What starts and ends each line."`
	Border  string  `salt:"borderchar" default:"#" help:"What the top and bottom are made of."`
	Start   *string `salt:"blockstart" help:"A line before the box."`
	End     *string `salt:"blockend" help:"A line after the box."`
	Title   string  `salt:"title" default:"THIS FILE IS MANAGED BY SALT - DO NOT EDIT" help:"The centred heading."`
	Text    string  `salt:"text" default:"The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning." help:"The text."`
	Newline bool    `salt:"newline" help:"End with a line break."`
}

func banner(a bannerArgs) (value.Value, error) {
	const widest = 1000
	length := utf8.RuneCountInString
	left, right := strings.TrimRight(a.Comment, " \t"), strings.TrimSpace(a.Comment)
	room := a.Width - length(left) - length(right) - 2
	if room <= 0 || a.Width > widest {
		return nil, fmt.Errorf("the width must leave room for text, and be at most %d", widest)
	}
	spaces := func(n int) string { return strings.Repeat(" ", max(n, 0)) }
	boxed := func(indent int, text string) string {
		return left + " " + spaces(indent) + text + spaces(room-indent-length(text)) + " " + right
	}
	stroke := []rune(a.Border)
	border := a.Comment + strings.Repeat(string(stroke[:min(1, len(stroke))]), room+2) + right
	spacer := a.Comment + spaces(a.Width-2*length(a.Comment)) + a.Comment
	lines := []string{border, spacer}
	for _, line := range wrap(a.Title, room) {
		spare := room - length(line)
		lines = append(lines, boxed(spare/2+spare&room&1, line)) // Python's str.center
	}
	lines = append(lines, spacer)
	for _, line := range wrap(a.Text, room) {
		lines = append(lines, boxed(0, line))
	}
	lines = append(lines, border)
	if a.Start != nil {
		lines = slices.Insert(lines, 0, *a.Start)
	}
	if a.End != nil {
		lines = append(lines, *a.End)
	}
	if a.Newline {
		lines = append(lines, "")
	}
	return strings.Join(lines, "\n"), nil
}

func wrap(text string, width int) (lines []string) {
	for long := range strings.FieldsSeq(text) {
		for word := range slices.Chunk([]rune(long), width) {
			if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last])+1+len(word) <= width {
				lines[last] += " " + string(word)
			} else {
				lines = append(lines, string(word))
			}
		}
	}
	return lines
}

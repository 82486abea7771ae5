package sshexec

import (
	"fmt"
	"unicode/utf8"
)

// The most of each stream that one poll fetches.
const streamChunk = 256 << 10

// An outputStream hands on a running job's output, each byte once.
type outputStream struct {
	emit [2]func(string)
	seen [2]int // bytes of stdout and of stderr
}

// peeks print what is new of a job's stdout and stderr. Their files' names start with prefix.
func (s *outputStream) peeks(job, prefix string) []Command {
	var peeks []Command
	for i, file := range []string{"out", "err"} {
		peeks = append(peeks, Command{Script: fmt.Sprintf("plan_peek %s %s %d %d", job, prefix+file, s.seen[i]+1, min(streamChunk, MaxOutput-s.seen[i]))})
	}
	return peeks
}

func (s *outputStream) finish(output Output) {
	for i, text := range []string{output.Stdout, output.Stderr} {
		s.pass(i, text[min(len(text), s.seen[i]):])
	}
}

func (s *outputStream) pass(stream int, text string) {
	if text != "" {
		s.seen[stream] += len(text)
		s.emit[stream](text)
	}
}

// wholeRunes leaves a character that is cut in two for the next poll.
func wholeRunes(text string) string {
	for at := len(text) - 1; at >= max(0, len(text)-utf8.UTFMax); at-- {
		if utf8.RuneStart(text[at]) {
			if utf8.FullRuneInString(text[at:]) {
				break
			}
			return text[:at]
		}
	}
	return text
}

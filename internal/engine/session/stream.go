package session

import (
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/modules"
)

// outputStream announces the stdout or the stderr of a running command. Each
// event is masked on its own, so it holds back what may be the start of a hidden value.
type outputStream struct {
	session *Session
	held    string
	// shown may be nil.
	shown func(string) string
}

func (o *outputStream) write(text string) {
	if o.shown != nil {
		text = o.shown(text)
	}
	text = o.held + text
	pillar, secrets := o.session.Secrets.Maskers()
	end := mask.Settled(text, pillar, secrets)
	o.held = text[end:]
	o.emit(text[:end])
}

// flush is for a command that has ended. What is held of one that was lost sight of is never shown.
func (o *outputStream) flush() {
	o.emit(o.held)
	o.held = ""
}

func (o *outputStream) emit(text string) {
	if text != "" {
		o.session.Emit(result.Event{Kind: result.Printed, Text: text})
	}
}

// partStreams announces the output of a group's part, once its call has come to it. A nil one announces nothing.
type partStreams struct {
	streams [2]outputStream
	waiting [2]string
	// announced counts the bytes of each stream that were.
	announced [2]int
}

func (s *Session) newPartStreams() *partStreams {
	if !s.Job.WatchOutput {
		return nil
	}
	return &partStreams{streams: [2]outputStream{{session: s}, {session: s}}}
}

func (p *partStreams) add(stdout, stderr string) {
	if p != nil {
		p.waiting[0], p.waiting[1] = p.waiting[0]+stdout, p.waiting[1]+stderr
	}
}

func (p *partStreams) announce() {
	for i := 0; p != nil && i < len(p.streams); i++ {
		p.streams[i].write(p.waiting[i])
		p.announced[i], p.waiting[i] = p.announced[i]+len(p.waiting[i]), ""
	}
}

// finish announces the rest of the output of a part that has ended.
func (p *partStreams) finish(out modules.Output) {
	for i, text := range []string{out.Stdout, out.Stderr} {
		if p != nil {
			p.streams[i].write(text[min(p.announced[i], len(text)):])
			p.streams[i].flush()
		}
	}
}

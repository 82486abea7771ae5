package session

import (
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret/mask"
)

// outputStream announces the stdout or the stderr of a running command. Each
// event is masked on its own, so it holds back what may be the start of a hidden value.
type outputStream struct {
	session *Session
	held    string
}

func (o *outputStream) write(text string) {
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

package job

import (
	"sync"

	"github.com/sshplan/sshplan/internal/result"
)

// heldWarnings keeps warnings back while pillar is rendered. One may quote a value that is not yet known for a secret.
type heldWarnings struct {
	mu      sync.Mutex
	holders int
	waiting []func()
}

// HoldWarnings delays what is given to WhenMaskable, until all who hold have released.
func (j *Job) HoldWarnings() (release func()) {
	if !j.MayHaveSecrets() {
		return func() {}
	}
	h := &j.warnings
	h.mu.Lock()
	defer h.mu.Unlock()
	h.holders++
	return func() {
		var due []func()
		h.mu.Lock()
		if h.holders--; h.holders == 0 {
			due, h.waiting = h.waiting, nil
		}
		h.mu.Unlock()
		for _, warn := range due {
			warn()
		}
	}
}

// MaskWarnings keeps secrets out of the project's warnings, for a job that has no events to carry them.
func (j *Job) MaskWarnings() {
	warn := j.WarningsReceiver()
	if warn == nil {
		return
	}
	j.SendWarningsTo(func(message string) {
		if j.MayHaveSecrets() {
			message = result.FirstLine(message) // the rest may quote a pillar file that did not render
		}
		j.WhenMaskable(func() { warn(j.Secrets.Mask(message)) })
	})
}

// WhenMaskable calls warn now, or else once warnings are no longer held.
func (j *Job) WhenMaskable(warn func()) {
	h := &j.warnings
	h.mu.Lock()
	held := h.holders > 0
	if held {
		h.waiting = append(h.waiting, warn)
	}
	h.mu.Unlock()
	if !held {
		warn()
	}
}

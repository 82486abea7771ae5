// Package decrypt gets secrets on the controller, through the operator's own
// programs: gpg, sops, and the commands that print pillar. Each question is
// asked once, however many hosts need the answer.
//
// No error of this package quotes what a program printed on its standard output.
package decrypt

import (
	"context"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/value"
)

// The limits on programs. Those that decrypt may wait for a PIN or a touch.
const (
	maxRunning     = 8
	commandTimeout = 30 * time.Second
	decryptTimeout = 2 * time.Minute
)

// Options says how the programs are run.
type Options struct {
	// GPGHome, if set, replaces GNUPGHOME for all of them.
	GPGHome string
	// Dir is the folder that pillar commands run in.
	Dir string
}

// Decrypter runs the programs of one job. It is safe for concurrent use.
type Decrypter struct {
	options        Options
	slots          chan struct{}
	commandTimeout time.Duration

	blocks   once[string, string] // by ciphertext
	files    once[*SOPSFile, Plain]
	commands once[commandKey, Plain]
}

// New returns a Decrypter that has run nothing yet.
func New(o Options) *Decrypter {
	return &Decrypter{options: o, slots: make(chan struct{}, maxRunning), commandTimeout: commandTimeout}
}

// Plain is decrypted data. It may be shared between hosts, so nothing in it may be changed.
type Plain struct {
	Data value.Value
	// Secrets are the values that the caller must hide before it uses Data.
	Secrets []value.Value
}

// addSecret also takes a number as it was written, since 0123 is read as 123.
func (p *Plain) addSecret(v value.Value, at value.Origin) {
	p.Secrets = append(p.Secrets, v)
	if _, isBool := v.(bool); v != nil && !isBool && at.Spelling != "" {
		p.Secrets = append(p.Secrets, at.Spelling)
	}
}

// once keeps each answer, and each failure but that of a caller who gave up.
type once[K comparable, V any] struct{ answers sync.Map }

type answer[V any] struct {
	turn  chan struct{} // a lock that can be waited for with a context
	known bool
	value V
	err   error
}

func (o *once[K, V]) get(ctx context.Context, key K, ask func() (V, error)) (v V, err error) {
	entry, _ := o.answers.LoadOrStore(key, &answer[V]{turn: make(chan struct{}, 1)})
	a := entry.(*answer[V])
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return v, context.Cause(ctx)
	}
	if !a.known {
		a.value, a.err = ask()
		a.known = a.err == nil || ctx.Err() == nil
	}
	return a.value, a.err
}

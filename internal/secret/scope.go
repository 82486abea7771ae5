// Package secret knows which texts a job must keep out of its events and its output.
package secret

import (
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
)

// Scope knows what to hide in the events of one session: pillar values from the
// public record, and secrets from the output too. Each session has its own, so
// that the cost of an event does not grow with the fleet.
type Scope struct {
	secretKeys []string // globs over pillar paths such as "db:password"

	mu              sync.Mutex
	pillar, secrets *mask.Masker
	own             []Text
	known           map[Text]bool
	masked          int // how many of own the maskers hold
}

// Text is a value to hide. One that is not Secret is pillar, which the operator may see.
type Text struct {
	Text   string `json:"text"`
	Secret bool   `json:"secret,omitempty"`
}

// NewScope returns a Scope for which the pillar under those keys is secret.
func NewScope(secretKeys []string) *Scope { return &Scope{secretKeys: secretKeys} }

// Child returns a Scope that hides what s hides now.
func (s *Scope) Child() *Scope {
	c := NewScope(s.secretKeys)
	c.pillar, c.secrets = s.Maskers()
	return c
}

// Maskers returns what hides pillar, and what hides secrets.
func (s *Scope) Maskers() (pillar, secrets *mask.Masker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var plain, secret []value.Value
	for _, hidden := range s.own[s.masked:] {
		if hidden.Secret {
			secret = append(secret, hidden.Text)
		} else {
			plain = append(plain, hidden.Text)
		}
	}
	s.masked = len(s.own)
	if len(plain) > 0 {
		s.pillar = s.pillar.With(plain...)
	}
	if len(secret) > 0 {
		s.secrets = s.secrets.WithSecrets(secret...)
	}
	return s.pillar, s.secrets
}

func (s *Scope) HideSecrets(texts ...string) {
	for _, text := range texts {
		s.Hide(Text{Text: text, Secret: true})
	}
}

func (s *Scope) HidePillar(pillar *value.Map) {
	s.hideBelow(pillar, nil, false)
}

func (s *Scope) hideBelow(v value.Value, path []string, secret bool) {
	if len(path) > value.MaxDepth {
		return
	}
	secret = secret || s.isSecret(path)
	switch v := v.(type) {
	case *value.Map:
		for key, inner := range v.All() {
			s.hideBelow(inner, append(path, value.Str(key)), secret)
		}
	case *value.List:
		for i, inner := range v.Items {
			s.hideBelow(inner, append(path, value.Str(i)), secret)
		}
	case nil, bool:
	default:
		s.Hide(Text{Text: value.Str(v), Secret: secret})
	}
}

func (s *Scope) isSecret(path []string) bool {
	return len(path) > 0 && slices.ContainsFunc(s.secretKeys, func(key string) bool {
		return glob.Match(key, strings.Join(path, ":"))
	})
}

// Hide adds texts, and returns those that are new.
func (s *Scope) Hide(texts ...Text) (added []Text) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range texts {
		if text.Text == "" || s.known[text] || (!text.Secret && len(text.Text) < mask.MinLength) {
			continue
		}
		if s.known == nil {
			s.known = map[Text]bool{}
		}
		s.known[text] = true
		added = append(added, text)
	}
	s.own = append(s.own, added...)
	return added
}

// HidesIn reports whether an event holds something that s hides.
func (s *Scope) HidesIn(e result.Event) bool {
	pillar, secrets := s.Maskers()
	_, hides := e.Masked(func(text string) string { return pillar.Apply(secrets.Apply(text)) })
	return hides
}

// Absorb makes s hide what a child hides, since a step's result holds its hosts' results.
func (s *Scope) Absorb(child *Scope) (added []Text) { return s.Hide(child.Own()...) }

// Own returns what s hides beyond what it has inherited.
func (s *Scope) Own() []Text {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.own)
}

// MaskedIn returns the lines of an event that its masked form lacks. They stand in for its pillar where that is not known.
func MaskedIn(printed, masked result.Event) []Text {
	linesOf := func(e result.Event) (lines []string) {
		e.Masked(func(text string) string {
			lines = slices.AppendSeq(lines, strings.SplitSeq(text, "\n"))
			return text
		})
		return lines
	}
	shown := map[string]bool{}
	for _, line := range linesOf(masked) {
		shown[line] = true
	}
	var hidden []Text
	for _, line := range linesOf(printed) {
		if !shown[line] {
			hidden = append(hidden, Text{Text: line})
		}
	}
	return hidden
}

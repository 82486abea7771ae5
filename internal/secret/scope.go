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
// public record, and secrets from the output too. Each session has its own pillar,
// so that the cost of an event does not grow with the fleet. A secret that one
// scope learns is hidden by all of its job, as another host's output may hold it.
type Scope struct {
	secretKeys []string // globs over pillar paths such as "db:password"
	secrets    *secretSet
	onSecret   func()

	mu     sync.Mutex
	pillar *mask.Masker
	own    []Text
	known  map[Text]bool
	masked int // how many of own the pillar's masker has been offered
}

// Text is a value to hide. One that is not Secret is pillar, which the operator may see.
type Text struct {
	Text   string `json:"text"`
	Secret bool   `json:"secret,omitempty"`
	// Word is set for a secret that nobody declared. What is short of it is hidden only where it stands whole.
	Word bool `json:"word,omitempty"`
}

// NewScope returns a Scope for which the pillar under those keys is secret.
func NewScope(secretKeys []string) *Scope {
	return &Scope{secretKeys: secretKeys, secrets: &secretSet{}}
}

// Child returns a Scope that hides the pillar that s hides now, and shares its secrets.
func (s *Scope) Child() *Scope {
	return &Scope{secretKeys: s.secretKeys, secrets: s.secrets, onSecret: s.onSecret, pillar: s.pillarMasker()}
}

// Maskers returns what hides pillar, and what hides secrets.
func (s *Scope) Maskers() (pillar, secrets *mask.Masker) { return s.pillarMasker(), s.secrets.masker() }

func (s *Scope) pillarMasker() *mask.Masker {
	s.mu.Lock()
	defer s.mu.Unlock()
	var plain []value.Value
	for _, hidden := range s.own[s.masked:] {
		if !hidden.Secret {
			plain = append(plain, hidden.Text)
		}
	}
	s.masked = len(s.own)
	if len(plain) > 0 {
		s.pillar = s.pillar.With(plain...)
	}
	return s.pillar
}

// HasSecrets reports whether the job knows a secret by now.
func (s *Scope) HasSecrets() bool { return s.secrets.any.Load() }

// Mask returns a text without the secrets in it.
func (s *Scope) Mask(text string) string { return s.secrets.masker().Apply(text) }

// HideDecrypted makes secrets of all the texts, numbers and booleans in the values, but not of their keys.
// One under mask.MinLength bytes is hidden only where it stands whole.
func (s *Scope) HideDecrypted(values ...value.Value) {
	var texts []Text
	add := func(text string) { texts = append(texts, Text{Text: text, Secret: true, Word: true}) }
	for _, v := range values {
		walk(v, func(leaf value.Value, isKey bool) {
			if isKey || leaf == nil {
				return
			}
			add(value.Str(leaf))
			if _, isBool := leaf.(bool); isBool {
				add(strings.ToLower(value.Str(leaf))) // as YAML and JSON spell it
			}
		})
	}
	s.Hide(texts...)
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
		text := value.Str(v)
		s.Hide(Text{Text: text, Secret: secret})
		// What the inventory decrypted must be the scope's own too, to be known after it has changed.
		if decrypted := (Text{Text: text, Secret: true, Word: true}); s.secrets.has(decrypted) {
			s.Hide(decrypted)
		}
	}
}

func (s *Scope) isSecret(path []string) bool {
	return len(path) > 0 && slices.ContainsFunc(s.secretKeys, func(key string) bool {
		return glob.Match(key, strings.Join(path, ":"))
	})
}

// Hide adds texts, and returns those that are new.
func (s *Scope) Hide(texts ...Text) (added []Text) {
	defer func() { s.notify(added) }()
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
	s.secrets.add(added)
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

// NewSecrets returns a function that gives the secrets which s has learned since now, each once. Its calls must not overlap.
func (s *Scope) NewSecrets() func() []Text {
	s.mu.Lock()
	defer s.mu.Unlock()
	given := len(s.own)
	return func() (secrets []Text) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, text := range s.own[given:] {
			if text.Secret {
				secrets = append(secrets, text)
			}
		}
		given = len(s.own)
		return secrets
	}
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

package engine

import (
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
)

// privacy knows what to hide in the events of one visit: pillar values from the
// public record, and secrets from the output too. Each visit has its own, so
// that the cost of an event does not grow with the fleet.
type privacy struct {
	secretKeys []string // globs over pillar paths such as "db:password"

	mu              sync.Mutex
	pillar, secrets *mask.Masker
	own             []hiddenText
	known           map[hiddenText]bool
	masked          int // how many of own the maskers hold
}

type hiddenText struct {
	Text   string `json:"text"`
	Secret bool   `json:"secret,omitempty"`
}

func newPrivacy(secretKeys []string) *privacy { return &privacy{secretKeys: secretKeys} }

// child returns a privacy that hides what p hides now.
func (p *privacy) child() *privacy {
	c := newPrivacy(p.secretKeys)
	c.pillar, c.secrets = p.maskers()
	return c
}

func (p *privacy) maskers() (pillar, secrets *mask.Masker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var plain, secret []value.Value
	for _, hidden := range p.own[p.masked:] {
		if hidden.Secret {
			secret = append(secret, hidden.Text)
		} else {
			plain = append(plain, hidden.Text)
		}
	}
	p.masked = len(p.own)
	if len(plain) > 0 {
		p.pillar = p.pillar.With(plain...)
	}
	if len(secret) > 0 {
		p.secrets = p.secrets.WithSecrets(secret...)
	}
	return p.pillar, p.secrets
}

func (p *privacy) hideSecrets(texts ...string) {
	for _, text := range texts {
		p.hide(hiddenText{Text: text, Secret: true})
	}
}

func (p *privacy) hidePillar(pillar *value.Map) {
	p.hideBelow(pillar, nil, false)
}

func (p *privacy) hideBelow(v value.Value, path []string, secret bool) {
	if len(path) > value.MaxDepth {
		return
	}
	secret = secret || p.isSecret(path)
	switch v := v.(type) {
	case *value.Map:
		for key, inner := range v.All() {
			p.hideBelow(inner, append(path, value.Str(key)), secret)
		}
	case *value.List:
		for i, inner := range v.Items {
			p.hideBelow(inner, append(path, value.Str(i)), secret)
		}
	case nil, bool:
	default:
		p.hide(hiddenText{Text: value.Str(v), Secret: secret})
	}
}

func (p *privacy) isSecret(path []string) bool {
	return len(path) > 0 && slices.ContainsFunc(p.secretKeys, func(key string) bool {
		return glob.Match(key, strings.Join(path, ":"))
	})
}

// hide adds texts, and returns those that are new.
func (p *privacy) hide(texts ...hiddenText) (added []hiddenText) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, text := range texts {
		if text.Text == "" || p.known[text] || !text.Secret && len(text.Text) < mask.MinLength {
			continue
		}
		if p.known == nil {
			p.known = map[hiddenText]bool{}
		}
		p.known[text] = true
		added = append(added, text)
	}
	p.own = append(p.own, added...)
	return added
}

// hidesIn reports whether an event holds something that p hides.
func (p *privacy) hidesIn(e result.Event) bool {
	pillar, secrets := p.maskers()
	_, hides := e.Masked(func(text string) string { return pillar.Apply(secrets.Apply(text)) })
	return hides
}

// absorb makes p hide what a child hides, since a step's result holds its hosts' results.
func (p *privacy) absorb(child *privacy) (added []hiddenText) {
	child.mu.Lock()
	defer child.mu.Unlock()
	return p.hide(child.own...)
}

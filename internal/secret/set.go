package secret

import (
	"sync"
	"sync/atomic"

	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/value"
)

// secretSet holds the secrets of one job. Each is indexed once, however many hosts have it.
type secretSet struct {
	any atomic.Bool

	mu    sync.Mutex
	known map[Text]bool
	// exact and words are not in built yet.
	exact, words []value.Value
	built        *mask.Masker
}

// add takes the secrets among the texts.
func (s *secretSet) add(texts []Text) {
	for _, text := range texts {
		if text.Secret {
			s.addOne(text)
		}
	}
}

func (s *secretSet) addOne(text Text) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known[text] {
		return
	}
	if s.known == nil {
		s.known = map[Text]bool{}
	}
	s.known[text] = true
	s.any.Store(true)
	if text.Word {
		s.words = append(s.words, text.Text)
	} else {
		s.exact = append(s.exact, text.Text)
	}
}

func (s *secretSet) has(text Text) bool {
	if !s.any.Load() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known[text]
}

func (s *secretSet) masker() *mask.Masker {
	if !s.any.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.exact)+len(s.words) > 0 {
		s.built, s.exact, s.words = s.built.WithSecrets(s.exact...).WithWords(s.words...), nil, nil
	}
	return s.built
}

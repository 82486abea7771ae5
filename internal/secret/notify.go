package secret

// OnSecret has f called whenever s, or a later child of it, learns a secret, and before Hide returns. Call it before s is shared.
func (s *Scope) OnSecret(f func()) { s.onSecret = f }

func (s *Scope) notify(added []Text) {
	for _, text := range added {
		if text.Secret && s.onSecret != nil {
			s.onSecret()
			return
		}
	}
}

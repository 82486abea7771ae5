package call

import "github.com/sshplan/sshplan/internal/peers"

// Peers makes files a [peers.Source]. A function on its own has none.
func (f files) Peers(function string) []peers.State {
	if state := f.frame.State; state != nil && state.Peers != nil {
		return state.Peers(function)
	}
	return nil
}

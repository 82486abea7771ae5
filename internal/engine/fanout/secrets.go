package fanout

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/result"
)

// learnSecrets has a host's secrets hidden in what a function returns, though that may never read pillar.
func (r *run) learnSecrets(ctx context.Context, s *session.Session) {
	if !r.job.MayHaveSecrets() || r.job.Registry.Traits(r.Function).ReturnsSecrets { // which reads pillar itself
		return
	}
	asking := s
	if s.Tape.Resumed() {
		// The host may be away for the work that it was left at. Only that work may give it up for lost.
		asking = session.Unrecorded(r.job, s.Node)
		defer asking.Close()
	}
	if err := call.LearnSecrets(ctx, asking, r.Pillar); err != nil && s.Fate().Lost == nil {
		s.Emit(result.Event{Kind: result.Warned, Text: "secrets in the output may not be masked: " + strings.ReplaceAll(err.Error(), "\n", " ")})
	}
}

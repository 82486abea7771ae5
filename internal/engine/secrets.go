package engine

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/fanout"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/engine/transport"
)

// learnFirstSecrets hides the secrets of the plan's pillar, or of the first host's, before the job's first
// event: that and the rollout's repeat the command line. It reaches no host, and leaves faults to the run itself.
func learnFirstSecrets(ctx context.Context, j *job.Job) {
	if !j.MayHaveSecrets() {
		return
	}
	offline := job.Offline(j.Project, &transport.Offline{})
	defer offline.Close()
	offline.Secrets = j.Secrets
	node := offline.Controller
	if j.Request.Command != CommandRun {
		target, err := j.ParseTarget(j.Request.Target, "")
		if err != nil {
			return
		}
		sure, undecided := fanout.MatchOffline(ctx, offline, j.HostIDs(), target)
		hosts := slices.Concat(sure, undecided)
		if j.Limit != nil {
			sure, undecided = fanout.MatchOffline(ctx, offline, hosts, j.Limit)
			hosts = slices.Concat(sure, undecided)
		}
		if len(hosts) == 0 {
			return
		}
		node = offline.Node(hosts[0])
	}
	s := session.Unrecorded(offline, node)
	defer s.Close()
	_ = call.LearnSecrets(ctx, s, j.Command.Pillar)
}

// checkSecretSources refuses a resume that lacks a source which the job has used. It would write empty values over good ones.
func checkSecretSources(s job.Setup) error {
	if s.Record.UsedVault() && !s.HasVaultPassword() {
		return fmt.Errorf("job %s has read an Ansible Vault, so it needs --vault-password-file to go on", s.JID)
	}
	for _, name := range s.Record.Variables() {
		if _, isSet := os.LookupEnv(name); !isSet {
			return fmt.Errorf("job %s has taken a secret from the environment variable %s, so that must be set for it to go on", s.JID, name)
		}
	}
	return nil
}

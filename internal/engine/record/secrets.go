package record

import "github.com/sshplan/sshplan/internal/secret"

// This file has what a job notes of its own secrets, and of where it got them.
const (
	vaultKey    = "vault"
	variableKey = "variable/"
)

// SaveSecrets records those of the inventory and the command line, so that a resume hides them after they have changed.
func (j *Job) SaveSecrets(texts []secret.Text) {
	if len(texts) > 0 {
		j.tape.save(hiddenKey, texts)
	}
}

// UsedVault reports whether an earlier process had the password of an Ansible Vault.
func (j *Job) UsedVault() bool { return j.tape.lastAt(vaultKey) > 0 }

// SaveUsedVault says that this one has.
func (j *Job) SaveUsedVault() { j.tape.save(vaultKey, true) }

// Variables returns the names of the environment variables from which earlier processes took secrets.
func (j *Job) Variables() (names []string) {
	for _, key := range j.tape.keysUnder(variableKey) {
		names = append(names, key[len(variableKey):])
	}
	return names
}

// SaveVariable adds one.
func (j *Job) SaveVariable(name string) {
	if _, isSaved := j.variables.LoadOrStore(name, true); !isSaved {
		j.tape.save(variableKey+name, true)
	}
}

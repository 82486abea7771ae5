package sshexec_test

import "testing"

func TestAnEndedJobKeepsNeitherItsCommandNorItsInput(t *testing.T) {
	t.Parallel()
	r := system(t)
	h, j := r.open(t), job("secret", `echo said; test "$(cat)" != HUSH-input`)
	j.Stdin = []byte("HUSH-input")
	want(t, "status", runJob(t, h, j).Status, 1)
	const search = "cd /var/lib/sshplan && grep -rhs -e 'HUS[H]' -e '^said' . | tr -d '\\n'"
	want(t, "what the job's folder holds", r.sh(t, search), "said")
	h.Forget(j.ID)
	closeHost(t, h)
}

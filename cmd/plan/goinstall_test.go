//go:build unix && long

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const module = "github.com/sshplan/sshplan"

func TestGoInstall(t *testing.T) {
	if exec.Command("git", "-C", checkout, "ls-files", "--error-unmatch", "go.mod").Run() != nil {
		t.Skip("this is no git checkout")
	}
	dir := t.TempDir()
	repository := filepath.Join(dir, "repository.git")
	env := []string{
		"REPOSITORY=" + repository, "GOBIN=" + dir, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	// The files as they are now, committed or not, go into a repository of their own.
	sh(t, checkout, `git init -q --bare "$REPOSITORY"
		export GIT_DIR="$REPOSITORY" GIT_WORK_TREE=.
		git add -A
		git -c user.name=test -c user.email=test@example.com commit -qm release
		git tag v0.9.0
		cp -R examples "$GOBIN"`, env...)
	// Libraries come from this machine's module cache, and nothing is added to that.
	sh(t, dir, `GOPROXY="file://$(go env GOMODCACHE)/cache/download" GOMODCACHE="$PWD/modules" GOPRIVATE=`+module+` GOSUMDB=off \
		CGO_ENABLED=0 go install -modcacherw -trimpath -ldflags='-s -w' -gcflags='`+module+`/...=-N -l' `+module+`/cmd/plan@latest`, env...)
	rollOut(t, "./plan", "v0.9.0", dir)
}

# make lint: runs golangci-lint at version $1, which it installs into bin/ unless that is on PATH.
set -eu

for linter in golangci-lint bin/golangci-lint; do
	case $($linter version 2>/dev/null || :) in
	*"version $1 "* | *"version v$1 "*) exec $linter run ./... ;;
	esac
done

echo "Installing golangci-lint $1 into bin/." >&2
GOBIN=$PWD/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$1"
exec bin/golangci-lint run ./...

# make lint: runs golangci-lint at version $1, which it installs below bin/ unless that is on PATH.
set -eu

case $(golangci-lint version 2>/dev/null || :) in
*"version $1 "* | *"version v$1 "*) exec golangci-lint run ./... ;;
esac

prefix=$PWD/bin/golangci-lint-$1
if [ ! -x "$prefix/bin/golangci-lint" ]; then
	echo "Installing golangci-lint $1 into $prefix." >&2
	# conda-forge's build saves minutes of compiling.
	micromamba create -q -y -p "$prefix" -c conda-forge "golangci-lint=$1" >/dev/null 2>&1 ||
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$1"
fi
exec "$prefix/bin/golangci-lint" run ./...

# make lint: runs shellcheck on every shell script, ruff and mypy on the Python, and golangci-lint at version $1.
# A tool that is not on PATH is installed below bin/, or else shellcheck with apt.
set -eu

shellcheck_version=0.9.0 # Debian 12's
if ! command -v shellcheck >/dev/null; then
	prefix=$PWD/bin/shellcheck-$shellcheck_version
	PATH=$PATH:$prefix/bin
	if [ ! -x "$prefix/bin/shellcheck" ]; then
		echo "Installing shellcheck." >&2
		micromamba create -q -y -p "$prefix" -c conda-forge "shellcheck=$shellcheck_version" >/dev/null 2>&1 ||
			apt-get -qqy --no-install-recommends install shellcheck >/dev/null ||
			{ echo "Install shellcheck, and run make lint again." >&2; exit 1; }
	fi
fi
find . \( -path ./bin -o -path ./dist -o -name '.?*' \) -prune -o -name '*.sh' -exec shellcheck -x -s sh {} +
shellcheck -x .ci/run
sh scripts/lint-python.sh

# The cache holds the paths of its findings, so another clone's would name files that are not here.
export GOLANGCI_LINT_CACHE="$PWD/bin/golangci-lint-cache"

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

# Lints and type-checks the Python that plan sends to hosts. Unless ruff and mypy are on PATH, it installs them below bin/.
set -eu

ruff_version=0.16.9 mypy_version=2.3.0
prefix=$PWD/bin/python-lint-$ruff_version-$mypy_version
if ! command -v ruff >/dev/null || ! command -v mypy >/dev/null; then
	if [ ! -x "$prefix/bin/mypy" ]; then
		echo "Installing ruff and mypy into $prefix." >&2
		micromamba create -q -y -p "$prefix" -c conda-forge "ruff=$ruff_version" "mypy=$mypy_version" >/dev/null ||
			{ echo "Install ruff and mypy, or micromamba, and run make lint again." >&2; exit 1; }
	fi
	PATH=$prefix/bin:$PATH
fi
cache=$PWD/bin/mypy-cache
cd internal/python/shim
ruff check --quiet --no-cache
ruff format --quiet --no-cache --diff
mypy --no-error-summary --cache-dir "$cache"

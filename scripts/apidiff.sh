# Fails if a public package has changed in a way that could break a program written for the release.
set -eu

release=97315b5291ad9ae661362fa56d8d3fc171e1b696
apidiff_version=v0.0.0-20261211212107-2c960c75c82f
# Internal types that public packages hand out, mostly by alias. Their fields and methods are public too.
shared_types='(value\.\(?\*?(Value|Map|List|Origin)|signature\.\(?\*?(Signature|Param|Error)|login\.\(?\*?(Endpoint|Route)|relay\.\(?\*?Traffic)[).:]'

# With the flags of make build, the two share one compilation.
export CGO_ENABLED=0 GOFLAGS
GOFLAGS="-trimpath $(go env GOFLAGS)"

apidiff=$PWD/bin/apidiff-$apidiff_version/apidiff
[ -x "$apidiff" ] || GOBIN=${apidiff%/*} go install "golang.org/x/exp/cmd/apidiff@$apidiff_version"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if ! git archive -o "$work/release.tar" "$release"; then
	echo "The release is not in this clone's history. Try: git fetch --unshallow" >&2
	exit 1
fi
mkdir "$work/release"
tar -xf "$work/release.tar" -C "$work/release"

module=$(go list -m)
(cd "$work/release" && "$apidiff" -m -w "$work/release.api" "$module")
"$apidiff" -m -incompatible -allow-internal "$work/release.api" "$module" >"$work/changes"

# A line is "- ./PACKAGE.NAME: CHANGE" or "- package PATH: removed".
SHARED=$shared_types awk '{ subject = $0; sub(/: .*/, ":", subject) } subject !~ /\/internal[\/.:]/ || subject ~ "/" ENVIRON["SHARED"]' "$work/changes" >"$work/breaks"
if [ -s "$work/breaks" ]; then
	echo "These changes break the Go API of the release:" >&2
	cat "$work/breaks" >&2
	exit 1
fi
echo "The Go API of the release is kept."

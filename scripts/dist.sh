# make dist: static archives, Debian packages and their checksums.
# VERSION, PLATFORMS and DIST (the folder) may be set.
set -eu
umask 022

: "${PLATFORMS:=linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}" "${DIST:=dist}"
: "${VERSION:=$(git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null ||
	echo "v0.0.0-$(git rev-list --count HEAD)-g$(git describe --always --dirty --exclude '*')")}"
module=$(go list -m)
number=${VERSION#v}
case $number in
[!0-9]* | *[!0-9A-Za-z.+-]* | *--*)
	echo "'$VERSION' is no version; run make dist VERSION=v1.2.3" >&2
	exit 1
	;;
esac

mkdir -p "$DIST"
DIST=$(cd "$DIST" && pwd)
rm -f "$DIST"/plan_*.tar.gz "$DIST"/plan_*.zip "$DIST"/plan_*.deb "$DIST/SHA256SUMS"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM HUP

# The man pages come from a build for this machine, whatever GOOS is set to.
GOOS='' GOARCH='' CGO_ENABLED=0 go run -trimpath ./cmd/plan __generate man "$work/man" \
	--release "$VERSION" --date "$(git log -1 --format=%cs 2>/dev/null || date +%Y-%m-%d)"

# licences prints the licence of each library in the binary, as they ask.
licences() {
	printf '==== Go ====\n\n'
	cat "$(go env GOROOT)/LICENSE" 2>/dev/null || echo "See https://go.dev/LICENSE"
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/plan | sort -u |
		while read -r path dir; do
			for file in "$dir"/LICEN[CS]E* "$dir"/COPYING* "$dir"/NOTICE*; do
				if [ -f "$file" ]; then
					printf '\n==== %s ====\n\n' "$path"
					cat "$file"
				fi
			done
		done
}

# stage fills the folder $1 for GOOS and GOARCH.
stage() {
	mkdir "$1"
	CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X $module/internal/cli.version=$VERSION" -o "$1/" ./cmd/plan
	cp -R docs examples internal/cli/completion "$work/man" "$1/"
	for file in README.md LICENSE; do
		[ ! -f "$file" ] || cp "$file" "$1/"
	done
	licences >"$1/THIRD_PARTY_LICENSES"
}

# deb makes a package of the staged folder $1, which it uses up.
deb() {
	root=$work/deb-$GOARCH
	share=$root/usr/share
	mkdir -p "$root/DEBIAN" "$root/usr/bin" "$share/doc" "$share/man" \
		"$share/bash-completion/completions" "$share/zsh/vendor-completions" "$share/fish/vendor_completions.d"
	mv "$1/plan" "$root/usr/bin/"
	mv "$1/completion/plan.bash" "$share/bash-completion/completions/plan"
	mv "$1/completion/plan.zsh" "$share/zsh/vendor-completions/_plan"
	mv "$1/completion/plan.fish" "$share/fish/vendor_completions.d/"
	rmdir "$1/completion"
	mv "$1/man" "$share/man/man1"
	gzip -9n "$share"/man/man1/*.1
	mv "$1" "$share/doc/sshplan"
	# Debian's own package "plan" is a calendar, whose program has the same name.
	cat >"$root/DEBIAN/control" <<-END
		Package: sshplan
		Version: $(echo "$number" | sed 's/^\([0-9.]*\)-\([A-Za-z]\)/\1~\2/; s/-/+/g')
		Architecture: $GOARCH
		Maintainer: $(git log -1 --format='%an <%ae>' 2>/dev/null || echo unknown)
		Installed-Size: $(du -sk "$root/usr" | cut -f1)
		Conflicts: plan
		Section: admin
		Priority: optional
		Homepage: https://$module
		Description: run Salt orchestration and state files over plain SSH
		 One static program. Hosts need only sshd and a POSIX shell.
	END
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$DIST/plan_${number}_$GOARCH.deb" >/dev/null
}

# Unpacked by root, the files must not belong to whoever has the builder's user ID.
case $(tar --version) in
*GNU*) as_root='--owner=0 --group=0' ;;
*) as_root='--uid 0 --gid 0' ;;
esac

for platform in $PLATFORMS; do
	export GOOS="${platform%/*}" GOARCH="${platform#*/}"
	name=plan_${number}_${GOOS}_$GOARCH
	echo "Building $name" >&2
	stage "$work/$name"
	if [ "$GOOS" = windows ]; then
		(cd "$work" && zip -qr "$DIST/$name.zip" "$name")
	else
		# shellcheck disable=SC2086 # several flags
		tar -C "$work" $as_root --numeric-owner -czf "$DIST/$name.tar.gz" "$name"
	fi
	if [ "$GOOS" = linux ] && command -v dpkg-deb >/dev/null; then
		deb "$work/$name"
	elif [ "$GOOS" = linux ]; then
		echo "There is no dpkg-deb, so no .deb is made for $GOARCH." >&2
	fi
done

cd "$DIST"
if command -v sha256sum >/dev/null; then sha256sum plan_*; else shasum -a 256 plan_*; fi >SHA256SUMS
cat SHA256SUMS

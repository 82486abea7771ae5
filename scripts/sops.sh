# Sourced in the project's folder. It puts sops and age, which Debian 12 does not
# both have, on PATH for the tests. If they are missing, it installs them below bin/.
if ! command -v sops >/dev/null || ! command -v age-keygen >/dev/null; then
	sops_version=3.13.1
	sops_prefix=$PWD/bin/sops-$sops_version
	PATH=$PATH:$sops_prefix/bin
	if [ ! -x "$sops_prefix/bin/sops" ]; then
		echo "Installing sops $sops_version and age into $sops_prefix." >&2
		micromamba create -q -y -p "$sops_prefix" -c conda-forge "go-sops=$sops_version" age=1.3.1 >/dev/null ||
			echo "That failed. Install sops and age, or the tests that need them cannot run." >&2
	fi
fi

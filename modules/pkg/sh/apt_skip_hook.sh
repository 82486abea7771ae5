# Without apt-utils, debconf's hook only starts Perl to say that it can do nothing, which is a third of the
# time of a small install. If that is the only hook, "plan_apt_config | apt-get $config" leaves it out.
config=
if ! command -v apt-extracttemplates >/dev/null && [ -e /dev/stdin ] && hooks=$(apt-config dump --format %v DPkg::Pre-Install-Pkgs) &&
	[ "${hooks#/usr/sbin}" = '/dpkg-preconfigure --apt || true' ]; then config='-c /dev/stdin'; fi
plan_apt_config() { [ -z "$config" ] || echo '#clear DPkg::Pre-Install-Pkgs;'; }

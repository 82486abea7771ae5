# Sets $manager to the program of the host's package manager, or to nothing.
# It starts no process unless the host has managers of several families.
# shellcheck disable=SC2034 # the script that follows uses $manager
managers=
for program in apt-get zypper dnf5 dnf yum pacman apk; do
	if command -v $program >/dev/null; then managers="$managers$program "; fi
done
manager=${managers%% *}
case $managers in
'dnf yum '|'dnf5 dnf '|'dnf5 dnf yum ') ;;
*' '?*)
	# The last of the distribution's own managers that is there wins.
	case " $(eval "$(cat /etc/os-release 2>/dev/null)"; echo "$ID $ID_LIKE") " in
	*suse*|*' sles '*) family=zypper;;
	*' rhel '*|*' fedora '*|*' centos '*|*' amzn '*) family='yum dnf dnf5';;
	*' arch '*) family=pacman;;
	*' alpine '*) family=apk;;
	*) family=;;
	esac
	for program in $family; do
		case " $managers" in *" $program "*) manager=$program;; esac
	done;;
esac

# cat and ls, which find the host's own system facts in its folder.
mapped=
for path; do
	shift
	case $path in
	/proc/sys/kernel/random/boot_id) path=$ROOT/run/boot_id ;;
	/proc/1/stat) path=$ROOT/run/init_stat ;;
	/usr/lib/os-release) path=$ROOT/etc/os-release ;;
	/var/run/reboot-required*) path=$ROOT${path#/var} mapped=1 ;;
	/etc/os-release | /etc/salt | /etc/salt/* | /run/reboot-* | /run/systemd | /run/systemd/* | /run/nologin | \
		/run/.containerenv | /.dockerenv | /boot | /boot/* | /lib/modules | /lib/modules/* | /usr/lib/modules | /usr/lib/modules/*) path=$ROOT$path mapped=1 ;;
	esac
	set -- "$@" "$path"
done
[ "$program" = ls ] || exec "$real_cat" "$@"
[ -n "$mapped" ] || exec "$real_ls" "$@"

listing=$("$real_ls" "$@")
status=$?
[ -z "$listing" ] || while IFS= read -r line; do
	case $line in
	*"$ROOT"*) line=${line%%"$ROOT"*}${line#*"$ROOT"} ;;
	esac
	printf '%s\n' "$line"
done <<END
$listing
END
exit $status

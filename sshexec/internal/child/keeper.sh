# Keeps a list of process groups, and ends those that are left when its input does.
trap '' HUP INT TERM
groups=' ' folder=
while read -r order what; do
	case $order in
	add) groups="$groups$what " ;;
	remove) groups="${groups%% "$what" *} ${groups#* "$what" }" ;;
	folder) folder=$what ;;
	esac
done
[ -z "$folder" ] || rm -rf "$folder"
[ "$groups" != ' ' ] || exit 0
sleep 1
left=
for group in $groups; do
	kill -0 "$group" && kill -TERM "-$group" && left="$left -$group"
done
# shellcheck disable=SC2086 # one word for each group
[ -z "$left" ] || { sleep 1; kill -KILL $left; }

# Makes the container $name by the functions create and connect, in place of the container $old if that is set, and prints its ID.
# The old one is stopped only once the engine has accepted all of the new one. engine.sh runs first.
: "${name?}" "${old?}" "${spare?}" "${seconds?}" "${start?}"

first=$name
if [ -n "$old" ]; then
	first=$spare
	engine rm -v "$spare" >/dev/null 2>&1
fi
new=$(create "$first") || exit
connect "$new" >&2 || { engine rm -v "$new" >/dev/null; exit 1; }
if [ -n "$old" ]; then
	engine unpause "$old" >/dev/null 2>&1
	engine stop ${seconds:+-t "$seconds"} "$old" >/dev/null || { engine rm -v "$new" >/dev/null; exit 1; }
	# A container with auto_remove goes by itself, which takes a moment.
	engine rm "$old" >/dev/null 2>&1 || for _ in 1 2 3 4 5 6 7 8 9 10; do
		engine container inspect "$old" >/dev/null 2>&1 || break
		sleep 1
	done
	engine rename "$new" "$name" || exit
fi
echo "$new"
[ -z "$start" ] || engine start "$new" >/dev/null

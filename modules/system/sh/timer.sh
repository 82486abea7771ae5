# Stands in for shutdown(8), which BusyBox lacks: runs $program at $when, which is +MINUTES or hh:mm.
# Removing the note cancels that, and a later timer replaces it.
: "${program?}" "${when?}"

case $when in
+*) seconds=$((${when#+} * 60));;
*)
	now=$(date +%H:%M:%S) || exit
	minute=${now#*:}
	# A leading 1 keeps 08 from being read as octal.
	seconds=$((((1${when%:*} - 1${now%%:*}) * 3600 + (1${when#*:} - 1${minute%:*}) * 60 - (1${now##*:} - 100) + 86400) % 86400));;
esac
note=/run/plan-shutdown text="$program in $seconds seconds, by process $$"
echo "$text" >$note || exit
(trap '' HUP; sleep $seconds; [ "$(cat $note)" = "$text" ] && exec "$program") </dev/null >/dev/null 2>&1 &

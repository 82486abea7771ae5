# Reads, takes, renews or frees a job's lock, and prints what Parse reads.
#
# Each job has a file of its own, with one line: when it ends, when it began, the job, the owner and the
# reason. A contender writes its file before it looks for others, so two can never both miss each other.
# Times are the controllers', in seconds.
: "${op?}" "${job?}" "${line?}" "${now?}" "${over?}" "${copy?}"

if [ -O /var/lib ] && [ -w /var/lib ]; then
	store=/var/lib/sshplan machine=
else
	store=$HOME/.sshplan machine=
	# Other machines may share this home.
	[ ! -r /etc/machine-id ] || read -r machine </etc/machine-id
fi
prefix=$store/.plan-lock$machine-
umask 077
make_store() { [ -d "$store" ] || mkdir "$store" || [ -d "$store" ]; }

# Each import of a job adds a word to $copy. The first copy to come here leaves a link for each
# of its words, so any other copy of that generation, or of an earlier one, finds that it is stale.
generation=1
for word in $copy end; do
	mark=$store/.sshplan-takeover-$job-$generation
	if [ "$word" != end ] && [ "$op" != peek ] && [ ! -h "$mark" ] && make_store; then ln -s "$word" "$mark"; fi 2>/dev/null
	if [ -h "$mark" ]; then
		first=$(readlink "$mark") || exit
		[ "$first" = "$word" ] || { echo "stale $first"; exit 0; }
	fi
	generation=$((generation + 1))
done

for other in $over; do rm -f "$prefix$other" || exit; done
# Written in place, so that a reader never finds a lock empty while it is renewed.
write() { printf '%s\n' "$line" 1<>"$prefix$job"; }
made=
case $op in
take)
	[ -s "$prefix$job" ] || made=yes
	{ make_store && write; } 2>/dev/null || echo unwritable;;
renew) [ ! -s "$prefix$job" ] || write 2>/dev/null;;
release) [ ! -e "$prefix$job" ] || rm -f "$prefix$job" || exit;;
esac

if [ -d "$store" ] && [ ! -r "$store" ]; then echo "$store cannot be read" >&2; exit 1; fi
taken=
for file in "$prefix"*; do
	# A file that is gone, or has no whole line yet, holds nothing.
	{ read -r ends rest <"$file"; } 2>/dev/null || continue
	if [ "$op" = break ] || { [ "$op" = take ] && [ "$ends" -le "$now" ]; }; then
		rm -f "$file" || exit
	elif [ "$file" != "$prefix$job" ]; then
		taken=yes
	fi
	echo "lock $ends $rest"
done
if [ -n "$made" ] && [ -n "$taken" ]; then rm -f "$prefix$job"; echo withdrawn
elif [ -n "$made" ]; then echo made
fi
echo end

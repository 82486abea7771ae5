# Makes the watchdog's folder, unless it is there. It gets its name only once it is whole.
: "${dir?}" "${limit?}" "${refusal?}" "${program?}" "${prepare?}" "${reseal?}" "${put_back?}"

quote() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }
if [ ! -d "$dir" ]; then
	(
		umask 077
		rm -rf "$dir.new" && mkdir -p "$dir.new" && cd "$dir.new" && /bin/sh -c "$prepare" && true >>../log &&
			printf %s "$reseal" >reseal && printf %s "$put_back" >put-back &&
			printf 'export PATH=%s HOME=%s LC_ALL=C\nlimit=%s refusal=%s\n%s' "$(quote "$PATH")" "$(quote "${HOME-}")" "$limit" "$refusal" "$program" >watchdog &&
			printf '%-40s\n' 0.none >pid && true >armed && mv "$dir.new" "$dir"
	) || { rm -rf "$dir.new"; exit 1; }
fi

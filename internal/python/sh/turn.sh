# Hands Python one request, and prints its reply. Status 92 says that Python is not there.
# The line ends as it begins, so one that is cut short is known.
: "${turn?}" "${patience?}" "${request?}"
connect && printf '%s %s %s %s\n' "$turn" "$patience" "$request" "$turn" >&5 2>/dev/null || exit 92
exec head -n 1 <&4 5>&-

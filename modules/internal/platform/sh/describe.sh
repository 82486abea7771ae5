# Prints the five lines that Parse reads. The three other scripts run first.
: "${manager?}" "${init?}" "${accounts?}"

printf '%s\n' "$manager" "$init" "$accounts"
ID='' PRETTY_NAME=''
eval "$(cat /etc/os-release 2>/dev/null || cat /usr/lib/os-release 2>/dev/null)"
printf '%s\n' "$ID" "${PRETTY_NAME:-${ID:-$(uname -s)}}"

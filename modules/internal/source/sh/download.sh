# Downloads a URL to $file or, if that is empty, only asks whether it is there.
# The URL may hold a password, so it comes on standard input.
: "${file?}" "${insecure?}" "${stall_seconds?}" "${no_client?}"

if command -v curl >/dev/null; then
	if [ -n "$file" ]; then set -- -o "$file"; else set -- -I -o /dev/null; fi
	sed 's/[\\"]/\\&/g; s/.*/url = "&"/' |
		curl -K - -fsSLg --proto-redir =http,https,ftp --connect-timeout 30 -Y 1 -y "$stall_seconds" "$@" ${insecure:+-k} || exit 1
# BusyBox's wget has no --version. It is passed over, because it does not check certificates.
elif wget --version >/dev/null 2>&1; then
	if [ -n "$file" ]; then set -- -O "$file"; else set -- --spider; fi
	why=$(wget -i - -nv -t 1 -T "$stall_seconds" "$@" ${insecure:+--no-check-certificate} 2>&1) || { printf '%s\n' "${why##*: }" >&2; exit 1; }
else
	exit "$no_client"
fi

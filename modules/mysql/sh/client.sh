# Runs the client with the arguments "$@", on what the function statements prints.
# What the function settings prints is on descriptor 3, so that no password is in an argument or in a file.

if command -v mariadb >/dev/null; then program=mariadb
elif command -v mysql >/dev/null; then program=mysql
else echo 'Neither mariadb nor mysql is installed on the host' >&2; exit 127; fi
settings | { statements | "$program" "$@"; } 3<&0

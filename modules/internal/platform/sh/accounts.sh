# Sets $accounts to the tools that edit users and groups: shadow, busybox, or nothing.
# Debian's adduser needs shadow's useradd, so one that is there without it is BusyBox's.
# shellcheck disable=SC2034 # the script that follows uses $accounts
if command -v useradd >/dev/null; then accounts=shadow
elif command -v adduser >/dev/null && command -v busybox >/dev/null; then accounts=busybox
else accounts=
fi

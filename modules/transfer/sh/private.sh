# Makes the folder $private, or finds it as an earlier process of the job left it.
# It removes what other jobs left of the same copy, whose names begin with $family.
# shellcheck disable=SC3067 # dash, bash and BusyBox have -O
: "${family?}" "${private?}"

is_own() { [ -d "$1" ] && [ ! -h "$1" ] && [ -O "$1" ]; }
for old in "$family"*; do
	if [ "$old" != "$private" ] && is_own "$old"; then rm -rf "$old"; fi
done
is_own "$private" || (umask 077; mkdir "$private") || exit
# A default ACL overrides the umask.
chmod go-rwx "$private" || exit

# Only the rename removes the staged file $t. So if that is gone, the script is being run
# a second time, and succeeds if $f is no longer the old file. report.sh runs first.
: "${t?}" "${f?}" "${old_inode?}"

if [ ! -e "$t" ]; then
	# shellcheck disable=SC2046 # the first word is the inode
	set -- $(ls -di "$f")
	if [ -f "$f" ] && [ ! -h "$f" ] && [ "$1" != "$old_inode" ]; then report; exit 0; fi
	echo 'the staged file is gone' >&2
	exit 1
fi

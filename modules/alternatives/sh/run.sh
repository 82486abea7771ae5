# Runs update-alternatives, or Red Hat's alternatives, with "$@".
for program in update-alternatives alternatives; do
	if command -v $program >/dev/null; then $program "$@"; exit; fi
done
echo 'update-alternatives is not on this host' >&2
exit 127

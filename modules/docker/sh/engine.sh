# Defines engine, which runs $program, or else whichever of Docker and Podman the host has.
: "${program?}" "${url?}"

if [ -z "$program" ]; then
	if command -v docker >/dev/null; then program=docker; else program=podman; fi
	command -v "$program" >/dev/null || { echo 'Neither docker nor podman is installed on the host' >&2; exit 127; }
fi
[ -z "$url" ] || export DOCKER_HOST="$url" CONTAINER_HOST="$url"
engine() { "$program" "$@"; }

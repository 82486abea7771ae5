# Ends with status 90, and the reason, unless the host has a Python that will do.
command -v python3 >/dev/null || { echo "it has no python3" >&2; exit 90; }
python3 -ISc 'import sys; sys.exit(sys.version_info < (3, 6) and "it has " + sys.version.split()[0])' || exit 90

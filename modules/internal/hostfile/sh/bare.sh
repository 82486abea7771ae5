# is_bare PATH...: can the host tell that these files have no ACL and no other extended attribute?
# BusyBox's getfattr has no -m, and lists them all without it.
is_bare() { names=$(getfattr -m - "$@" 2>/dev/null || getfattr -d "$@" 2>/dev/null) && [ -z "$names" ]; }

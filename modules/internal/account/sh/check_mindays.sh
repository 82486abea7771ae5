# Fails if chage cannot set the least age of a password, which shadow dropped in release 4.20.
if command -v chage >/dev/null; then
	case $(chage --help 2>&1) in
	*--mindays*) ;;
	*--maxdays*) echo "mindays cannot be set: this host's shadow utilities no longer have it" >&2; exit 1;;
	esac
fi

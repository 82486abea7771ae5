# sudo and systemd-run, which run their command as it is.
while [ $# -gt 0 ]; do
	case $1 in
	--) shift && break ;;
	-u | -g | -p | --user | --unit | --property | --description | --slice) shift ;;
	--on-*) unsupported "$@" ;;
	-*) ;;
	*) break ;;
	esac
	shift
done
[ $# -eq 0 ] || exec env "$@"

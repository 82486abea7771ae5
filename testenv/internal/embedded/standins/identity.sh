# hostname and uname: every embedded host is the same Linux, under its own name.
name=${ROOT##*/}
if [ "$program" = hostname ]; then
	case ${1--f} in
	-f | --fqdn) echo "$name" ;;
	-s) echo "${name%%.*}" ;;
	-I | -i) echo 127.0.0.1 ;;
	*) unsupported "$@" ;;
	esac
	exit
fi

asked=$*
answer=
for part in 's Linux' "n $name" 'r 6.1.0-simulated' 'v #1 SMP' 'm x86_64'; do
	case ${asked:--s} in
	*a* | *"${part%% *}"*) answer="$answer ${part#* }" ;;
	esac
done
[ -n "$answer" ] || unsupported "$@"
echo "${answer# }"

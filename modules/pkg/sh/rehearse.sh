# Runs the function plan_rehearse, which is yum or dnf with --assumeno. They fail when they are told no, which is no fault here.
log=$(plan_rehearse 2>&1) || case $log in
*'Operation aborted'*|*'Exiting on user command'*) ;;
*) printf '%s\n' "$log" >&2; exit 1;;
esac
printf '%s\n' "$log"

# The command of every scenario. It notes its start and its end in the log beside it.
# Its arguments are those of scenario.Mark, and it fails when Mark.Fails says so.
dir=${0%/*} name=$1 owner=$2 outcome=$4 only=$5 millis=$6
host=$(uname -n)
run=$(($(grep -c "^start [0-9]* [0-9]* mark $name $owner " "$dir/log") + 1))
echo "start $(date +%s%N) $run mark $*" >>"$dir/log"
[ "$millis" = 0 ] || sleep "$((millis / 1000)).$(printf %03d $((millis % 1000)))"

whose=$owner status=0
[ "$owner" != - ] || whose=$host
[ "$only" = - ] || [ "$only" = "$whose" ] || outcome=-
case $outcome in
fails) status=1 ;;
once) status=$((run <= 1)) ;;
twice) status=$((run <= 2)) ;;
unmended) [ -e "$dir/mended.${name%%_*}.$whose" ] || status=1 ;;
upgrades) : >"${PLAN_TESTENV_ROOT-}/run/reboot-required" ;;
esac
echo "$name run $run on $host"
echo "end$status $(date +%s%N) $run mark $*" >>"$dir/log"
[ "$outcome" != reboots ] || reboot
exit $status

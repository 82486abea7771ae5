# Prints "USER PID COMMAND" for each process but this shell and its children. BusyBox's ps knows no widths.
all=$(ps -ww -eo user:32,pid,ppid,args 2>/dev/null) || all=$(ps -o user,pid,ppid,args) || exit
printf '%s\n' "$all" | awk -v self=$$ 'NR > 1 && $2 != self && $3 != self && !/ ps (-ww -e|-)o user/ { $3 = ""; print }'

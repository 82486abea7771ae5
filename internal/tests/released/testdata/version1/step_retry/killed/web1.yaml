boot: 470bd8f4-e1c6-44e2-8d5a-a857623d451f/74582
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /var/log/trace
    mode: 438
    text: |
      try
      try
  - path: /var/tmp/.plan-job-f7b1e662751a9ef7dea9ed94/
    mode: 448
    uid: 1000
    gid: 1000
  - path: /var/tmp/.plan-job-f7b1e662751a9ef7dea9ed94/err
    mode: 420
    uid: 1000
    gid: 1000
  - path: /var/tmp/.plan-job-f7b1e662751a9ef7dea9ed94/out
    mode: 420
    uid: 1000
    gid: 1000
  - path: /var/tmp/.plan-job-f7b1e662751a9ef7dea9ed94/record
    mode: 420
    uid: 1000
    gid: 1000
    text: |
      60 74631 470bd8f4-e1c6-44e2-8d5a-a857623d451f/74582
  - path: /var/tmp/.plan-job-f7b1e662751a9ef7dea9ed94/room
    mode: 420
    uid: 1000
    gid: 1000
  - path: /var/tmp/.plan-job-f7b1e662751a9ef7dea9ed94/run.JXNOIEZGZ7E3M7UT.5
    mode: 420
    uid: 1000
    gid: 1000
    text: |
      plan_limit= plan_command='exec 3<&0 4<<'\''@END'\''
      { cd 2>/dev/null || cd /; exec 2>&1; trace try; [ $(grep -c try /var/log/trace) != 1 ] && gate && echo passed
      } <&3 3<&-
      @END
      exec /bin/sh -s <&4 4<&-
      '
      plan_stamp() {
      plan_start=-
      [ -r /proc/self/stat ] || { kill -0 "$1"; return; }
      read -r plan_stat <"/proc/$1/stat" || return
      set -- ${plan_stat##*) }
      plan_start=${20}
      [ "$1" != Z ]
      } 2>/dev/null
      trap : HUP INT TERM
      plan_dir=${0%/*} plan_lease=$plan_env_lease PLAN_LC_ALL=$plan_env_lc PLAN_LANGUAGE=$plan_env_language
      plan_stamp $$
      plan_me="$$ $plan_start $plan_env_boot"
      unset plan_env_boot plan_env_lease plan_env_lc plan_env_language
      true >"$plan_dir/room"
      set -C
      { echo "$plan_me" || { rm -f "$plan_dir/record"; exit 1; }; } >"$plan_dir/record" || exit 1
      set +C
      [ -f "$plan_lease" ] && [ -O "$plan_lease" ] && echo "$plan_me" >>"$plan_lease"
      plan_input=/dev/null
      [ ! -e "$0.in" ] || plan_input=$0.in
      plan_work() {
      (eval "$plan_command") <"$plan_input" >>"$plan_dir/out" 2>>"$plan_dir/err"
      plan_status=$? plan_how=whole
      echo >"$plan_dir/room" || plan_how=full
      echo "$plan_status $plan_how" >>"$plan_dir/record"
      }
      if [ -z "$plan_limit" ]; then
      plan_work
      else
      {
      /bin/sh -c 'trap "" HUP INT TERM; echo $$; exec sleep "$0"' "$plan_limit" &&
      echo "137 timeout" >>"$plan_dir/record" &&
      { kill -KILL -$$ || kill -KILL $$; }
      } | {
      trap : HUP INT TERM
      read -r plan_timer
      plan_work
      kill -KILL "$plan_timer"
      }
      fi
      exit 99

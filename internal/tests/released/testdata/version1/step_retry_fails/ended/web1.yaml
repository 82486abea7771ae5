boot: c592f60c-3ce7-4d4c-aaae-f35e7ef35523/81663
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /var/log/trace
    mode: 438
    text: |
      try
      try
  - path: /var/tmp/.plan-job-78212a61cb34ea9c7aa68b59/
    mode: 448
  - path: /var/tmp/.plan-job-78212a61cb34ea9c7aa68b59/err
    mode: 420
  - path: /var/tmp/.plan-job-78212a61cb34ea9c7aa68b59/out
    mode: 420
    text: |
      failed
  - path: /var/tmp/.plan-job-78212a61cb34ea9c7aa68b59/record
    mode: 420
    text: |
      61 81745 c592f60c-3ce7-4d4c-aaae-f35e7ef35523/81663
      1 whole
  - path: /var/tmp/.plan-job-78212a61cb34ea9c7aa68b59/room
    mode: 420
    text: |2+

  - path: /var/tmp/.plan-job-78212a61cb34ea9c7aa68b59/run.4EWZ6PXWCSHIBEG6.5
    mode: 420
    text: |
      plan_limit= plan_command='exec 3<&0 4<<'\''@END'\''
      { cd 2>/dev/null || cd /; exec 2>&1; trace try; [ $(grep -c try /var/log/trace) = 1 ] || gate; echo failed; false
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
  - path: /var/tmp/.plan-job-78212a61cb34ea9c7aa68b59/turn.4EWZ6PXWCSHIBEG6.5.watcher
    mode: 420

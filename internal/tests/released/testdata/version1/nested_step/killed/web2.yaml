boot: eca93afd-24e8-48c3-829f-96c8082f19db/74652
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /run/.plan-lease-529b9461acbcd2e5377fe611-K4MAERT2YVXROQO4
    mode: 384
    text: |
      73a2cb3c90aecd9d4143f527 root%40controller/20261229025849172778
      40 74710 eca93afd-24e8-48c3-829f-96c8082f19db/74652
      47 74712 eca93afd-24e8-48c3-829f-96c8082f19db/74652
  - path: /var/log/trace
    mode: 438
    text: |
      first
  - path: /var/tmp/.plan-job-cd8a17981512b8affad284ea/
    mode: 448
  - path: /var/tmp/.plan-job-cd8a17981512b8affad284ea/err
    mode: 420
  - path: /var/tmp/.plan-job-cd8a17981512b8affad284ea/out
    mode: 420
  - path: /var/tmp/.plan-job-cd8a17981512b8affad284ea/record
    mode: 420
    text: |
      47 74712 eca93afd-24e8-48c3-829f-96c8082f19db/74652
      0 whole
  - path: /var/tmp/.plan-job-cd8a17981512b8affad284ea/room
    mode: 420
    text: |2+

  - path: /var/tmp/.plan-job-cd8a17981512b8affad284ea/run.K4MAERT2YVXROQO4.3
    mode: 420
    text: |
      plan_limit= plan_command='exec 3<&0 4<<'\''@END'\''
      { cd 2>/dev/null || cd /; trace first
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
  - path: /var/tmp/.plan-job-cd8a17981512b8affad284ea/turn.K4MAERT2YVXROQO4.3.watcher
    mode: 420

boot: 5c15826d-47b0-4e26-ac70-e55a398bbe21/74652
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /run/.plan-lease-28b56c76123bec67f2c29629-WY4N6QN7CGPZRKGM
    mode: 384
    text: |
      73a2cb3c90aecd9d4143f527 root%40controller/20261229025849172778
      49 74726 5c15826d-47b0-4e26-ac70-e55a398bbe21/74652
      56 74728 5c15826d-47b0-4e26-ac70-e55a398bbe21/74652
      63 74730 5c15826d-47b0-4e26-ac70-e55a398bbe21/74652
  - path: /var/log/trace
    mode: 438
    text: |
      mark
      drain
  - path: /var/tmp/.plan-job-43aab7a8fe23f60fa6970841/
    mode: 448
  - path: /var/tmp/.plan-job-43aab7a8fe23f60fa6970841/err
    mode: 420
  - path: /var/tmp/.plan-job-43aab7a8fe23f60fa6970841/out
    mode: 420
    text: |
      drained
  - path: /var/tmp/.plan-job-43aab7a8fe23f60fa6970841/record
    mode: 420
    text: |
      63 74730 5c15826d-47b0-4e26-ac70-e55a398bbe21/74652
      0 whole
  - path: /var/tmp/.plan-job-43aab7a8fe23f60fa6970841/room
    mode: 420
    text: |2+

  - path: /var/tmp/.plan-job-43aab7a8fe23f60fa6970841/run.WY4N6QN7CGPZRKGM.5
    mode: 420
    text: |
      plan_limit= plan_command='exec 3<&0 4<<'\''@END'\''
      { cd 2>/dev/null || cd /; trace drain; gate; echo drained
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
  - path: /var/tmp/.plan-job-43aab7a8fe23f60fa6970841/turn.WY4N6QN7CGPZRKGM.5.watcher
    mode: 420

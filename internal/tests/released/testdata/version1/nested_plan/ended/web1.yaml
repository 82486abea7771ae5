boot: 09c48ae2-a57f-43ff-94e3-4e696681ff1e/74875
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /run/.plan-lease-4826a3bcb0cb4c4a18cd7b24-Y6QHE5YJA2M5XDQ7
    mode: 384
    text: |
      f3804ab39b69f75af6abb962 root%40controller/20261229025851381602
      45 74932 09c48ae2-a57f-43ff-94e3-4e696681ff1e/74875
      70 74950 09c48ae2-a57f-43ff-94e3-4e696681ff1e/74875
  - path: /var/log/trace
    mode: 438
    text: |
      first
      prepare
      work
  - path: /var/tmp/.plan-job-d67f1b1c7adde526c9c254ec/
    mode: 448
  - path: /var/tmp/.plan-job-d67f1b1c7adde526c9c254ec/err
    mode: 420
  - path: /var/tmp/.plan-job-d67f1b1c7adde526c9c254ec/out
    mode: 420
    text: |
      worked
  - path: /var/tmp/.plan-job-d67f1b1c7adde526c9c254ec/record
    mode: 420
    text: |
      70 74950 09c48ae2-a57f-43ff-94e3-4e696681ff1e/74875
      0 whole
  - path: /var/tmp/.plan-job-d67f1b1c7adde526c9c254ec/room
    mode: 420
    text: |2+

  - path: /var/tmp/.plan-job-d67f1b1c7adde526c9c254ec/run.Y6QHE5YJA2M5XDQ7.9
    mode: 420
    text: |
      plan_limit= plan_command='exec 3<&0 4<<'\''@END'\''
      { cd 2>/dev/null || cd /; trace work; gate; echo worked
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
  - path: /var/tmp/.plan-job-d67f1b1c7adde526c9c254ec/turn.Y6QHE5YJA2M5XDQ7.9.watcher
    mode: 420

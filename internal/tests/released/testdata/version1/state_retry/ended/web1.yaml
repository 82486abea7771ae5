boot: 5919dfe5-3086-409d-8ae4-98cb87c446f4/74513
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /run/.plan-lease-1fe50b12a93ec2d7b3307e13-FBFC534C53UYZPDV
    mode: 384
    text: |
      d5445834d717acff8968c99b root%40controller/20261229025847648233
      45 74558 5919dfe5-3086-409d-8ae4-98cb87c446f4/74513
      52 74559 5919dfe5-3086-409d-8ae4-98cb87c446f4/74513
      61 74561 5919dfe5-3086-409d-8ae4-98cb87c446f4/74513
  - path: /var/log/trace
    mode: 438
    text: |
      try
      try
  - path: /var/tmp/.plan-job-200b8eb99af6eaec15c1eda2/
    mode: 448
  - path: /var/tmp/.plan-job-200b8eb99af6eaec15c1eda2/err
    mode: 420
  - path: /var/tmp/.plan-job-200b8eb99af6eaec15c1eda2/out
    mode: 420
    text: |
      failed
  - path: /var/tmp/.plan-job-200b8eb99af6eaec15c1eda2/record
    mode: 420
    text: |
      61 74561 5919dfe5-3086-409d-8ae4-98cb87c446f4/74513
      1 whole
  - path: /var/tmp/.plan-job-200b8eb99af6eaec15c1eda2/room
    mode: 420
    text: |2+

  - path: /var/tmp/.plan-job-200b8eb99af6eaec15c1eda2/run.FBFC534C53UYZPDV.5
    mode: 420
    text: |
      plan_limit= plan_command='exec 3<&0 4<<'\''@END'\''
      { cd 2>/dev/null || cd /; trace try; n=$(grep -c try /var/log/trace); [ $n = 1 ] || gate; echo failed; false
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
  - path: /var/tmp/.plan-job-200b8eb99af6eaec15c1eda2/turn.FBFC534C53UYZPDV.5.watcher
    mode: 420

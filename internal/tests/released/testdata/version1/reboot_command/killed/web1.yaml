boot: 6031cf86-9714-4a7c-902d-6931f019e9c9/73877
packages: [demo-kernel_2.0, demo-lib_1.0]
files:
  - path: /run/.plan-job-314c1e96973d98a2f2f4a82a/
    mode: 448
  - path: /run/.plan-job-314c1e96973d98a2f2f4a82a/err
    mode: 420
  - path: /run/.plan-job-314c1e96973d98a2f2f4a82a/out
    mode: 420
  - path: /run/.plan-job-314c1e96973d98a2f2f4a82a/record
    mode: 420
    text: |
      114 73946 6031cf86-9714-4a7c-902d-6931f019e9c9/73877
  - path: /run/.plan-job-314c1e96973d98a2f2f4a82a/room
    mode: 420
  - path: /run/.plan-job-314c1e96973d98a2f2f4a82a/run.KGMQFIAHGE7MV22Z.6
    mode: 420
    text: |
      plan_limit= plan_command=reboot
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
  - path: /run/.plan-lease-ccb9cf6dd47fb58adb640f92-KGMQFIAHGE7MV22Z
    mode: 384
    text: |
      67faff1d5810b23d8566e792 root%40controller/20261229025841309631
      46 73923 6031cf86-9714-4a7c-902d-6931f019e9c9/73877
      59 73926 6031cf86-9714-4a7c-902d-6931f019e9c9/73877
      114 73946 6031cf86-9714-4a7c-902d-6931f019e9c9/73877
  - path: /run/reboot-required
    mode: 420
  - path: /var/log/trace
    mode: 438
    text: |
      reboot

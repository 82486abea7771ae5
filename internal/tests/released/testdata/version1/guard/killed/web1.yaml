boot: 0da26fdf-03c8-48f4-861d-c198d4c217fc/74432
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /run/.plan-lease-c206da200d7a9e74f944724e-URLCLSCDJ5EHVA5J
    mode: 384
    text: |
      e796907469cc84d3dfaae9ab root%40controller/20261229025846871611
      47 74483 0da26fdf-03c8-48f4-861d-c198d4c217fc/74432
      56 74485 0da26fdf-03c8-48f4-861d-c198d4c217fc/74432
      62 74486 0da26fdf-03c8-48f4-861d-c198d4c217fc/74432
      69 74488 0da26fdf-03c8-48f4-861d-c198d4c217fc/74432
  - path: /var/log/trace
    mode: 438
    text: |
      first
      onlyif
      unless
  - path: /var/tmp/.plan-job-d9e716cdd66ec34bbdd29dac/
    mode: 448
  - path: /var/tmp/.plan-job-d9e716cdd66ec34bbdd29dac/err
    mode: 420
  - path: /var/tmp/.plan-job-d9e716cdd66ec34bbdd29dac/out
    mode: 420
  - path: /var/tmp/.plan-job-d9e716cdd66ec34bbdd29dac/record
    mode: 420
    text: |
      69 74488 0da26fdf-03c8-48f4-861d-c198d4c217fc/74432
  - path: /var/tmp/.plan-job-d9e716cdd66ec34bbdd29dac/room
    mode: 420
  - path: /var/tmp/.plan-job-d9e716cdd66ec34bbdd29dac/run.URLCLSCDJ5EHVA5J.7
    mode: 420
    text: |
      plan_limit= plan_command='exec 3<&0 4<<'\''@END'\''
      { cd 2>/dev/null || cd /; exec 2>&1; trace unless; gate; false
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

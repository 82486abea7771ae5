boot: db3e8568-1614-4f09-ba11-3798c61d1e3f/491985
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /run/.plan-lease-b82203c38ec737bbc3d802f0-WURUQSPOAFLGFF2Z
    mode: 384
    text: |
      bdbcb6b369ed85f2c63f1313 root%40controller/20261229040822773801
      40 492074 db3e8568-1614-4f09-ba11-3798c61d1e3f/491985
      50 492076 db3e8568-1614-4f09-ba11-3798c61d1e3f/491985
  - path: /run/.sshplan-started-424cbaf4c29348ea2d70033c
    mode: 420
  - path: /var/lib/sshplan/
    mode: 448
  - path: /var/lib/sshplan/.plan-hold-b82203c38ec737bbc3d802f0-WURUQSPOAFLGFF2Z
    mode: 384
    text: |2
              492103 own   1798517702
      bdbcb6b369ed85f2c63f1313 root%40controller/20261229040822773801
      30000 30000
      40 492074 db3e8568-1614-4f09-ba11-3798c61d1e3f/491985
      50 492076 db3e8568-1614-4f09-ba11-3798c61d1e3f/491985
  - path: /var/lib/sshplan/.plan-job-424cbaf4c29348ea2d70033c/
    mode: 448
  - path: /var/lib/sshplan/.plan-job-424cbaf4c29348ea2d70033c/err
    mode: 420
  - path: /var/lib/sshplan/.plan-job-424cbaf4c29348ea2d70033c/out
    mode: 420
  - path: /var/lib/sshplan/.plan-job-424cbaf4c29348ea2d70033c/record
    mode: 420
    text: |
      50 492076 db3e8568-1614-4f09-ba11-3798c61d1e3f/491985
      0 whole
  - path: /var/lib/sshplan/.plan-job-424cbaf4c29348ea2d70033c/room-for-claim
    mode: 420
  - path: /var/lib/sshplan/.plan-job-424cbaf4c29348ea2d70033c/room-for-status
    mode: 420
  - path: /var/lib/sshplan/.plan-job-424cbaf4c29348ea2d70033c/run.WURUQSPOAFLGFF2Z.3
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
      plan_uptime() {
      read -r plan_now _ </proc/uptime || plan_now=$(date +%s).00
      plan_now=${plan_now%.*}${plan_now#*.}
      } 2>/dev/null
      plan_renew() {
      [ -f "${plan_hold-}" ] && [ -O "$plan_hold" ] && plan_uptime && printf '%14s%s' "$plan_now" "${1:+ $1}" 1<>"$plan_hold"
      } 2>/dev/null
      plan_check_room() {
      printf '%4096s' '' >>"$1/room-for-claim" || true >"$1/full"
      true >"$1/room-for-claim"
      } 2>/dev/null
      trap : HUP INT TERM
      plan_dir=${0%/*} plan_hold=$plan_env_hold plan_leased=$plan_env_lease plan_mark=$plan_env_mark plan_tight=$plan_env_tight
      PLAN_LC_ALL=$plan_env_lc PLAN_LANGUAGE=$plan_env_language
      plan_stamp $$
      plan_me="$$ $plan_start $plan_env_boot"
      unset plan_env_boot plan_env_hold plan_env_lease plan_env_mark plan_env_tight plan_env_lc plan_env_language
      true >"$plan_dir/room-for-claim"
      set -C
      { echo "$plan_me" || { rm -f "$plan_dir/record"; exit 1; }; } >"$plan_dir/record" || exit 1
      [ -e "$plan_mark" ] || true >"$plan_mark"
      plan_mark=${plan_dir%/*}/${plan_mark##*/}
      [ -e "$plan_mark" ] || true >"$plan_mark" || { rm -f "$plan_dir/record"; exit 1; }
      set +C
      for plan_file in "$plan_hold" "$plan_leased"; do
      [ -f "$plan_file" ] && [ -O "$plan_file" ] && echo "$plan_me" >>"$plan_file"
      done
      plan_input=/dev/null
      [ ! -e "$0.in" ] || plan_input=$0.in
      plan_sampler=
      if [ -n "$plan_tight" ]; then
      while { sleep 0.1 || sleep 1; } && kill -0 $$ && [ ! -e "$plan_dir/full" ]; do plan_check_room "$plan_dir"; done &
      plan_sampler=$!
      fi
      plan_finish() {
      [ -z "$plan_sampler" ] || [ -e "$plan_dir/full" ] || kill -KILL "$plan_sampler"
      plan_check_room "$plan_dir"
      true >"$plan_dir/room-for-status"
      plan_renew
      echo "$1 $2" >>"$plan_dir/record"
      }
      plan_work() {
      (eval "$plan_command") <"$plan_input" >>"$plan_dir/out" 2>>"$plan_dir/err"
      plan_finish $? whole
      }
      if [ -z "$plan_limit" ]; then
      plan_work
      else
      {
      /bin/sh -c 'trap "" HUP INT TERM; echo $$; exec sleep "$0"' "$plan_limit" &&
      plan_finish 137 timeout &&
      { kill -KILL -$$ || kill -KILL $$; }
      } | {
      trap : HUP INT TERM
      read -r plan_timer
      plan_work
      kill -KILL "$plan_timer"
      }
      fi
      exit 99
  - path: /var/lib/sshplan/.plan-job-424cbaf4c29348ea2d70033c/turn.WURUQSPOAFLGFF2Z.3.watcher
    mode: 420
  - path: /var/lib/sshplan/.sshplan-started-424cbaf4c29348ea2d70033c
    mode: 420
  - path: /var/log/trace
    mode: 438
    text: |
      first

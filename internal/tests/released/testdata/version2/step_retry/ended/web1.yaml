boot: e27c5830-a1a2-44a8-a465-730b799cd064/491883
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /home/ops/.sshplan/
    mode: 448
    uid: 1000
    gid: 1000
  - path: /home/ops/.sshplan/.plan-job-e5df70cb85126dd31eeacd0e/
    mode: 448
    uid: 1000
    gid: 1000
  - path: /home/ops/.sshplan/.plan-job-e5df70cb85126dd31eeacd0e/err
    mode: 420
    uid: 1000
    gid: 1000
  - path: /home/ops/.sshplan/.plan-job-e5df70cb85126dd31eeacd0e/out
    mode: 420
    uid: 1000
    gid: 1000
    text: |
      passed
  - path: /home/ops/.sshplan/.plan-job-e5df70cb85126dd31eeacd0e/record
    mode: 420
    uid: 1000
    gid: 1000
    text: |
      64 491954 e27c5830-a1a2-44a8-a465-730b799cd064/491883
      0 whole
  - path: /home/ops/.sshplan/.plan-job-e5df70cb85126dd31eeacd0e/room-for-claim
    mode: 420
    uid: 1000
    gid: 1000
  - path: /home/ops/.sshplan/.plan-job-e5df70cb85126dd31eeacd0e/room-for-status
    mode: 420
    uid: 1000
    gid: 1000
  - path: /home/ops/.sshplan/.plan-job-e5df70cb85126dd31eeacd0e/run.YOXCKMX76X7PCGWE.5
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
  - path: /home/ops/.sshplan/.plan-job-e5df70cb85126dd31eeacd0e/turn.YOXCKMX76X7PCGWE.5.watcher
    mode: 420
    uid: 1000
    gid: 1000
  - path: /home/ops/.sshplan/.sshplan-started-e5df70cb85126dd31eeacd0e
    mode: 420
    uid: 1000
    gid: 1000
  - path: /tmp/.sshplan-started-e5df70cb85126dd31eeacd0e
    mode: 420
    uid: 1000
    gid: 1000
  - path: /var/log/trace
    mode: 438
    text: |
      try
      try

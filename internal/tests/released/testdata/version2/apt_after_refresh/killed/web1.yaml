boot: 9e0b4325-bd58-43e5-b872-d08455941796/491618
packages: [demo-conf_2.0, demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /run/.plan-lease-16ecd3ea6dc97be8882bafea-WD6RCYBRDJLMTR55
    mode: 384
    text: |
      9f675c8ab7c4a3a31dda9f73 root%40controller/20261229040818888325
      46 491684 9e0b4325-bd58-43e5-b872-d08455941796/491618
      60 491688 9e0b4325-bd58-43e5-b872-d08455941796/491618
      118 491715 9e0b4325-bd58-43e5-b872-d08455941796/491618
  - path: /run/.sshplan-started-53e10e32113b61470d1f580e
    mode: 420
  - path: /var/lib/sshplan/
    mode: 448
  - path: /var/lib/sshplan/.plan-hold-16ecd3ea6dc97be8882bafea-WD6RCYBRDJLMTR55
    mode: 384
    text: |2
              491733 own   1798517699
      9f675c8ab7c4a3a31dda9f73 root%40controller/20261229040818888325
      30000 30000
      46 491684 9e0b4325-bd58-43e5-b872-d08455941796/491618
      60 491688 9e0b4325-bd58-43e5-b872-d08455941796/491618
      118 491715 9e0b4325-bd58-43e5-b872-d08455941796/491618
  - path: /var/lib/sshplan/.plan-job-53e10e32113b61470d1f580e/
    mode: 448
  - path: /var/lib/sshplan/.plan-job-53e10e32113b61470d1f580e/err
    mode: 420
  - path: /var/lib/sshplan/.plan-job-53e10e32113b61470d1f580e/out
    mode: 420
    text: |
      Reading package lists...
      Building dependency tree...
      Reading state information...
      The following NEW packages will be installed:
        demo-slow
      0 upgraded, 1 newly installed, 0 to remove and 2 not upgraded.
      Need to get 0 B/724 B of archives.
      After this operation, 0 B of additional disk space will be used.
      Get:1 file:/srv/repo ./ demo-slow 1.0 [724 B]
      Selecting previously unselected package demo-slow.
      (Reading database ... 12987 files and directories currently installed.)
      Preparing to unpack /srv/repo/./demo-slow_1.0.deb ...
      Unpacking demo-slow (1.0) ...
      Setting up demo-slow (1.0) ...
  - path: /var/lib/sshplan/.plan-job-53e10e32113b61470d1f580e/record
    mode: 420
    text: |
      118 491715 9e0b4325-bd58-43e5-b872-d08455941796/491618
  - path: /var/lib/sshplan/.plan-job-53e10e32113b61470d1f580e/room-for-claim
    mode: 420
  - path: /var/lib/sshplan/.plan-job-53e10e32113b61470d1f580e/room-for-status
    mode: 420
    text: '                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                '
  - path: /var/lib/sshplan/.plan-job-53e10e32113b61470d1f580e/run.WD6RCYBRDJLMTR55.5
    mode: 420
    text: |
      plan_limit= plan_command='plan_change() {
      (
      config=
      if ! command -v apt-extracttemplates >/dev/null && [ -e /dev/stdin ] && hooks=$(apt-config dump --format %v DPkg::Pre-Install-Pkgs) &&
      [ "${hooks#/usr/sbin}" = '\''/dpkg-preconfigure --apt || true'\'' ]; then config='\''-c /dev/stdin'\''; fi
      plan_apt_config() { [ -z "$config" ] || echo '\''#clear DPkg::Pre-Install-Pkgs;'\''; }
      plan_apt_config | DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none APT_LISTBUGS_FRONTEND=none UCF_FORCE_CONFFOLD=1 apt-get -o Dpkg::Options::=--force-confold -o Dpkg::Options::=--force-confdef -q -y -o '\''APT::Cmd::Pattern-Only=true'\'' -o '\''Dpkg::Use-Pty=0'\'' -o '\''APT::Compressor::xz::CompressArg::=-0'\'' $config install demo-slow
      )
      }
      plan_format='\''${Status}\t${Package}\t${Architecture}\t${Version}\n'\'' plan_mark='\''
      @plan changes
      '\'' plan_query='\''dpkg-query -W -f'\''
      before=$($plan_query "<$plan_format") || exit
      plan_change
      status=$?
      after=$($plan_query "+$plan_format") || exit
      printf %s "$plan_mark"
      printf '\''%s\n'\'' "$before" "$after" | if command -v awk >/dev/null; then exec awk -F '\''\t'\'' '\''
      { line[NR] = $0; name[NR] = $2; count[substr($0, 2)] += substr($0, 1, 1) == "+" ? 1 : -1 }
      $1 ~ /half-|unpacked/ { keep[$2] = 1 }
      END {
      for (i = 1; i <= NR; i++) if (count[substr(line[i], 2)]) keep[name[i]] = 1
      for (i = 1; i <= NR; i++) if (name[i] in keep) print line[i]
      }'\''; else exec cat; fi
      exit $status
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
  - path: /var/lib/sshplan/.sshplan-started-53e10e32113b61470d1f580e
    mode: 420
  - path: /var/log/demo-slow
    mode: 420
    text: |
      start
  - path: /var/log/trace
    mode: 438
    text: |
      refresh
      install
      install

boot: b91d0d22-ebae-4cc3-87d3-730718ff6b75/81479
packages: [demo-conf_2.0, demo-kernel_1.0, demo-lib_1.0, demo-slow_1.0]
files:
  - path: /run/.plan-lease-f52d2853d7870ccc8b834095-DYWI6FKCHSWJIVK7
    mode: 384
    text: |
      f35ea31d93d2866ff1e14eb1 root%40controller/20261229025957561761
      46 81552 b91d0d22-ebae-4cc3-87d3-730718ff6b75/81479
      57 81558 b91d0d22-ebae-4cc3-87d3-730718ff6b75/81479
      80 81572 b91d0d22-ebae-4cc3-87d3-730718ff6b75/81479
      134 81599 b91d0d22-ebae-4cc3-87d3-730718ff6b75/81479
  - path: /var/log/demo-slow
    mode: 420
    text: |
      start
      end
  - path: /var/log/trace
    mode: 438
    text: |
      refresh
      install
      install
  - path: /var/tmp/.plan-job-9a6b29632d64912690ec7214/
    mode: 448
  - path: /var/tmp/.plan-job-9a6b29632d64912690ec7214/err
    mode: 420
  - path: /var/tmp/.plan-job-9a6b29632d64912690ec7214/out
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

      @plan changes
      +install ok installed	demo-slow	all	1.0
  - path: /var/tmp/.plan-job-9a6b29632d64912690ec7214/record
    mode: 420
    text: |
      134 81599 b91d0d22-ebae-4cc3-87d3-730718ff6b75/81479
      0 whole
  - path: /var/tmp/.plan-job-9a6b29632d64912690ec7214/room
    mode: 420
    text: |2+

  - path: /var/tmp/.plan-job-9a6b29632d64912690ec7214/run.DYWI6FKCHSWJIVK7.8
    mode: 420
    text: |
      plan_limit= plan_command='before=$(dpkg-query -W -f '\''<${Status}\t${Package}\t${Architecture}\t${Version}\n'\'') || exit
      (
      config=
      if ! command -v apt-extracttemplates >/dev/null && [ -e /dev/stdin ] && hooks=$(apt-config dump --format %v DPkg::Pre-Install-Pkgs) &&
      	[ "${hooks#/usr/sbin}" = '\''/dpkg-preconfigure --apt || true'\'' ]; then config='\''-c /dev/stdin'\''; fi
      { [ -z "$config" ] || echo '\''#clear DPkg::Pre-Install-Pkgs;'\''; } |  DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none APT_LISTBUGS_FRONTEND=none UCF_FORCE_CONFFOLD=1 apt-get -o Dpkg::Options::=--force-confold -o Dpkg::Options::=--force-confdef -q -y -o '\''APT::Cmd::Pattern-Only=true'\'' -o '\''Dpkg::Use-Pty=0'\'' -o '\''APT::Compressor::xz::CompressArg::=-0'\'' --allow-downgrades $config install '\''demo-slow=1.0'\''
      )
      status=$?
      after=$(dpkg-query -W -f '\''+${Status}\t${Package}\t${Architecture}\t${Version}\n'\'') || exit
      printf %s '\''
      @plan changes
      '\''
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
  - path: /var/tmp/.plan-job-9a6b29632d64912690ec7214/turn.DYWI6FKCHSWJIVK7.8.watcher
    mode: 420

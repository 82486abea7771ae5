boot: 2350a5f7-3eb3-4b9c-a657-63bd4c451580/75039
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /run/.plan-lease-84af4b0277d7309bdc0126b7-QQTH5AJKILU3AYHD
    mode: 384
    text: |
      183a126a4032c828c543119c root%40controller/20261229025852906834
      51 75084 2350a5f7-3eb3-4b9c-a657-63bd4c451580/75039
      62 75086 2350a5f7-3eb3-4b9c-a657-63bd4c451580/75039
  - path: /srv/checkout/
    mode: 493
  - path: /srv/checkout/.git/
    mode: 493
  - path: /srv/checkout/.git/HEAD
    mode: 420
    text: |
      ref: refs/heads/main
  - path: /srv/checkout/.git/ORIG_HEAD
    mode: 420
    text: |
      64ceedfcf8ff3c65e7d87ea9387692f66d548775
  - path: /srv/checkout/.git/config
    mode: 420
    text: |
      [core]
      	repositoryformatversion = 0
      	filemode = true
      	bare = false
      	logallrefupdates = true
      [remote "origin"]
      	url = /srv/origin
      	fetch = +refs/heads/*:refs/remotes/origin/*
      [branch "main"]
      	remote = origin
      	merge = refs/heads/main
  - path: /srv/checkout/.git/index
    mode: 420
    text: !!binary |
      RElSQwAAAAIAAAABazMh7QvG+AZrMyHtC8b4BgAAADYAmJBmAACBpAAAAAAAAAAAAAAABF
      Ymq/D3LljXoVM2i6V9tMZzwOFxAARmaWxlAAAAAAAAVFJFRQAAABkAMSAwCmk6PeQCuyOJ
      ftXJMSc+U8eO/wSV6ilyB4tOIMdOfh39IMU9Ofjx7vg=
  - path: /srv/checkout/.git/logs/
    mode: 493
  - path: /srv/checkout/.git/logs/HEAD
    mode: 420
    text: |
      0000000000000000000000000000000000000000 64ceedfcf8ff3c65e7d87ea9387692f66d548775 root <root@web1.(none)> 1798513133 +0000	clone: from /srv/origin
      64ceedfcf8ff3c65e7d87ea9387692f66d548775 64ceedfcf8ff3c65e7d87ea9387692f66d548775 root <root@web1.(none)> 1798513133 +0000	reset: moving to 64ceedfcf8ff3c65e7d87ea9387692f66d548775
  - path: /srv/checkout/.git/logs/refs/
    mode: 493
  - path: /srv/checkout/.git/logs/refs/heads/
    mode: 493
  - path: /srv/checkout/.git/logs/refs/heads/main
    mode: 420
    text: |
      0000000000000000000000000000000000000000 64ceedfcf8ff3c65e7d87ea9387692f66d548775 root <root@web1.(none)> 1798513133 +0000	clone: from /srv/origin
  - path: /srv/checkout/.git/logs/refs/remotes/
    mode: 493
  - path: /srv/checkout/.git/logs/refs/remotes/origin/
    mode: 493
  - path: /srv/checkout/.git/logs/refs/remotes/origin/HEAD
    mode: 420
    text: |
      0000000000000000000000000000000000000000 64ceedfcf8ff3c65e7d87ea9387692f66d548775 root <root@web1.(none)> 1798513133 +0000	clone: from /srv/origin
  - path: /srv/checkout/.git/objects/
    mode: 493
  - path: /srv/checkout/.git/objects/56/
    mode: 493
  - path: /srv/checkout/.git/objects/56/26abf0f72e58d7a153368ba57db4c673c0e171
    mode: 292
    text: !!binary eAFLyslPUjBhyM9L5QIAFWIDQA==
  - path: /srv/checkout/.git/objects/64/
    mode: 493
  - path: /srv/checkout/.git/objects/64/ceedfcf8ff3c65e7d87ea9387692f66d548775
    mode: 292
    text: !!binary |
      eAGNjUEKgzAURF3nFH8vlCTfNAkU8SrfONKCMSIpePzqwn1n9Xg8mFRy/lQyHJq6A/SMLD
      yh03YcLYfoMbkU2VjPcJx8wDzrLjol3/ouOwm9ZMAheVvwSCX3ZPQ9ai9Spz0vKv6KVVmh
      fqPxKdU=
  - path: /srv/checkout/.git/objects/69/
    mode: 493
  - path: /srv/checkout/.git/objects/69/3a3de402bb23897ed5c931273e53c78eff0495
    mode: 292
    text: !!binary eAErKUpNVTA2YjA0MDAzMVFIy8xJZQhTW/3hu17E9YXBZt1La7ccKz7wsBAAEBQQZg==
  - path: /srv/checkout/.git/objects/info/
    mode: 493
  - path: /srv/checkout/.git/objects/pack/
    mode: 493
  - path: /srv/checkout/.git/packed-refs
    mode: 420
    text: "# pack-refs with: peeled fully-peeled sorted \n64ceedfcf8ff3c65e7d87ea9387692f66d548775 refs/remotes/origin/main\n"
  - path: /srv/checkout/.git/refs/
    mode: 493
  - path: /srv/checkout/.git/refs/heads/
    mode: 493
  - path: /srv/checkout/.git/refs/heads/main
    mode: 420
    text: |
      64ceedfcf8ff3c65e7d87ea9387692f66d548775
  - path: /srv/checkout/.git/refs/remotes/
    mode: 493
  - path: /srv/checkout/.git/refs/remotes/origin/
    mode: 493
  - path: /srv/checkout/.git/refs/remotes/origin/HEAD
    mode: 420
    text: |
      ref: refs/remotes/origin/main
  - path: /srv/checkout/.git/refs/tags/
    mode: 493
  - path: /srv/checkout/file
    mode: 420
    text: |
      one
  - path: /var/log/trace
    mode: 438
    text: |
      clone
  - path: /var/tmp/.plan-job-82cc09e69de3898089be5516/
    mode: 448
  - path: /var/tmp/.plan-job-82cc09e69de3898089be5516/err
    mode: 420
  - path: /var/tmp/.plan-job-82cc09e69de3898089be5516/out
    mode: 420
  - path: /var/tmp/.plan-job-82cc09e69de3898089be5516/record
    mode: 420
    text: |
      62 75086 2350a5f7-3eb3-4b9c-a657-63bd4c451580/75039
      0 whole
  - path: /var/tmp/.plan-job-82cc09e69de3898089be5516/room
    mode: 420
    text: |2+

  - path: /var/tmp/.plan-job-82cc09e69de3898089be5516/run.QQTH5AJKILU3AYHD.4
    mode: 420
    text: |
      plan_limit= plan_command='exec 3<&0 4<<'\''@END'\''
      { cd 2>/dev/null || cd /; command -v git >/dev/null || exit 96
      export GIT_TERMINAL_PROMPT=0 GIT_OPTIONAL_LOCKS=0
      unset GIT_DIR GIT_WORK_TREE
      set -e
      online() { git "$@"; }
      online clone -q -- /srv/origin /srv/checkout
      cd /srv/checkout
      git reset -q --hard 64ceedfcf8ff3c65e7d87ea9387692f66d548775 --
      if key=$(git symbolic-ref -q HEAD); then key=branch.${key#refs/heads/}; git config "$key.remote" origin; git config "$key.merge" refs/heads/main; fi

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
  - path: /var/tmp/.plan-job-82cc09e69de3898089be5516/turn.QQTH5AJKILU3AYHD.4.watcher
    mode: 420

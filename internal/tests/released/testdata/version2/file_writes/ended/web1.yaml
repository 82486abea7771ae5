boot: d3497614-b45c-45fa-9e02-0fb6520a4710/491770
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /etc/app/
    mode: 493
  - path: /etc/app/a
    mode: 420
    text: |
      from-pillar
  - path: /etc/app/b
    mode: 420
    text: |
      new on web1
  - path: /etc/app/c
    mode: 420
    text: |
      old
  - path: /run/.plan-lease-6c6dd5223988fc50e0fa292f-KIKPYEVHHHT2SCI2
    mode: 384
    text: |
      827e2f679a9b2a1b321a683e root%40controller/20261229040820451686
      49 491841 d3497614-b45c-45fa-9e02-0fb6520a4710/491770
  - path: /var/lib/sshplan/
    mode: 448
  - path: /var/lib/sshplan/.plan-hold-6c6dd5223988fc50e0fa292f-KIKPYEVHHHT2SCI2
    mode: 384
    text: |2
              491866 run   1798517700
      827e2f679a9b2a1b321a683e root%40controller/20261229040820451686
      30000 30000
      49 491841 d3497614-b45c-45fa-9e02-0fb6520a4710/491770
  - path: /var/log/trace
    mode: 438

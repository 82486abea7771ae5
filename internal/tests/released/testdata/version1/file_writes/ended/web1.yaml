boot: cc3c277b-4589-4749-8faf-149c0aaa45c1/74349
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
  - path: /run/.plan-lease-8698304087a94e1fbc4a513a-WL2SJGKDNCCISFZ4
    mode: 384
    text: |
      0354f62aeea584056e8949ef root%40controller/20261229025846070553
      49 74400 cc3c277b-4589-4749-8faf-149c0aaa45c1/74349
  - path: /var/log/trace
    mode: 438

boot: acb9ee8d-bd2c-40ad-b666-b798c60a84c7/492416
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /var/lib/sshplan/
    mode: 448
  - path: /var/log/trace
    mode: 438
    text: |
      deploy
      rollback

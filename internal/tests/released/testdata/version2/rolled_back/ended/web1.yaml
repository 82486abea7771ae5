boot: f8e01a78-5830-4899-aa97-a75d0141a0b2/492414
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /var/lib/sshplan/
    mode: 448
  - path: /var/log/trace
    mode: 438
    text: |
      deploy
      rollback

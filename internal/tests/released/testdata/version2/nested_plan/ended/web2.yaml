boot: cb761e22-b936-48e5-9ca7-1330bdc4c02c/492137
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /var/lib/sshplan/
    mode: 448
  - path: /var/log/trace
    mode: 438
    text: |
      prepare

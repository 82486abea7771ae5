boot: 3324c59f-3d31-413f-b448-f8143de49a85/492286
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /etc/app/
    mode: 493
  - path: /etc/app/conf
    mode: 420
    text: |
      new
  - path: /var/lib/sshplan/
    mode: 448
  - path: /var/log/trace
    mode: 438
    text: |
      migrate
      restart

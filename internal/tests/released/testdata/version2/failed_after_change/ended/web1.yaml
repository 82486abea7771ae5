boot: e948d548-70b3-42f7-8741-f2da91720425/492293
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

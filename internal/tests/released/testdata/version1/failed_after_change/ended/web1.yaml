boot: 26856ef6-2508-4d8e-9b65-81e9bf64a1ab/75115
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /etc/app/
    mode: 493
  - path: /etc/app/conf
    mode: 420
    text: |
      new
  - path: /var/log/trace
    mode: 438
    text: |
      migrate

boot: eb90a11d-8f73-4037-923d-a88450efbbe1/75117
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
      restart

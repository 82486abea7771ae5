boot: 4edd3416-096b-4d5c-acec-415bf4b5b050/74763
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /var/log/trace
    mode: 438
    text: |
      reboot

boot: cdf85d85-8766-4628-97b3-e2f21706a5a6/74835
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /var/log/trace
    mode: 438
    text: |
      reboot
      boot

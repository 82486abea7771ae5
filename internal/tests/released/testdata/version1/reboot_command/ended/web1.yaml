boot: d5335674-829b-432d-ac5f-d28735175cdf/73969
packages: [demo-kernel_2.0, demo-lib_1.0]
files:
  - path: /var/log/trace
    mode: 438
    text: |
      reboot
      boot

boot: 95756434-6b0a-4b8b-b969-fd8f62dfbe28/74110
packages: [demo-kernel_2.0, demo-lib_1.0]
files:
  - path: /var/log/trace
    mode: 438
    text: |
      reboot
      boot

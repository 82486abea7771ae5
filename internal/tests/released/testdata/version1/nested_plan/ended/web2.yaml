boot: 679fe0ff-d7fa-42bf-ae82-f8c21e6c5c77/74874
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /var/log/trace
    mode: 438
    text: |
      prepare

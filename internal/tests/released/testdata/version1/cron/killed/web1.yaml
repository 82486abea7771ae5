boot: 8bd7ca06-bec1-4c1f-9508-afdb03502b01/74974
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /run/.plan-lease-33a39f9d9ae679e28b2a3374-UK2PJK3Q3ILKETWX
    mode: 384
    text: |
      e567fdbb41cfbfc3bfb4716d root%40controller/20261229025852258252
      46 75019 8bd7ca06-bec1-4c1f-9508-afdb03502b01/74974
  - path: /var/log/trace
    mode: 438

boot: e1df253a-71e3-4774-bfcb-e6e27a3ccb5b/491561
packages: [demo-kernel_2.0, demo-lib_1.0]
files:
  - path: /var/lib/sshplan/
    mode: 448
  - path: /var/lib/sshplan/.plan-hold-b03fd6b3f50eee5f8f1ade72-PLRAU2TKQQPIXEGR
    mode: 384
    text: |2
              491529 own   1798604097
      fc250dc8d824db4623b53cce root%40controller/20261229040816917970
      30000 30000
      46 491488 c276b98f-a8f5-4833-b9d6-e6f0a8e952ee/491421
      63 491493 c276b98f-a8f5-4833-b9d6-e6f0a8e952ee/491421
      121 491524 c276b98f-a8f5-4833-b9d6-e6f0a8e952ee/491421
  - path: /var/log/trace
    mode: 438
    text: |
      reboot
      boot

boot: e1647005-7fb1-492f-ba7e-d651a074c921/75197
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /var/log/trace
    mode: 438
    text: |
      deploy
      rollback

boot: c49cd60f-afd2-44f8-a304-5805c188bb0f/75197
packages: [demo-kernel_1.0, demo-lib_1.0]
files:
  - path: /var/log/trace
    mode: 438
    text: |
      deploy
      rollback

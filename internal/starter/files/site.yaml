# The plan: where, and in what order.
#   plan run site.yaml --test   shows what would change
#   plan run site.yaml          upgrades every host, and reboots those that need it

baseline:
  salt.state:
    - tgt: '*'
    - highstate: true   # what top.yaml gives each host

patch:
  salt.state:
    - tgt: '*'
    - sls: patch
    - batch: [1, 25%]   # one canary, and then a quarter of the hosts at a time
    - max_fail: 0       # the first failure stops the rollout; "plan resume" goes on
    - require: [baseline]

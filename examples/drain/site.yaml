# Patches the web hosts, each while it is out of the load balancer. Run it with
#   plan run examples/drain/site.yaml

web:
  salt.state:
    - tgt: G@role:web
    - sls: patch
    - batch: [1, 50%]  # one canary, which must succeed
    - max_fail: 0

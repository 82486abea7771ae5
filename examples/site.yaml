# A plan: where, and in what order. Run it with
#   plan run examples/site.yaml --batch 10%

databases:
  salt.state:
    - tgt: G@role:db
    - sls: patch
    - batch: 1
    - max_fail: 0

web:
  salt.state:
    - tgt: web*
    - sls: patch
    - require: [databases]

# Patch night: see docs/guides/patch-night.md.

web:
  salt.state:
    - tgt: G@role:web
    - sls: web
    - batch: [1, pause, 50%]   # a canary, a person's approval, and then half at a time
    - at_most: {rack: 1}
    - max_fail: 0
    - versions_of: canary

databases:
  salt.state:
    - tgt: G@role:db
    - sls: patch
    - at_most: {cluster: 1}
    - max_fail: 0
    - require: [web]

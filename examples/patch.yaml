# A state file: what to do on each host.

upgrade:
  pkg.uptodate:
    - refresh: true
    - dist_upgrade: true

reboot:
  system.rebooted:
    - if_required: true
    - require: [upgrade]

healthy:
  module.run:
    - service.status: [demo-app]
    - retry: {attempts: 10, interval: 1}
    - require: [reboot]

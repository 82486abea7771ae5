# What each host does.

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
    - retry: {attempts: 3, interval: 1}
    - require: [reboot]

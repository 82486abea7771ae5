# What patching means on one host.

upgrade:
  pkg.uptodate:
    - refresh: true
    - dist_upgrade: true

reboot:
  system.rebooted:
    - if_required: true
    - require: [upgrade]

# A host counts as done only once its services run. pillar/common.yaml names them.
{% for service in pillar.services %}
{{ service }} runs:
  module.run:
    - service.status: [{{ service | json }}]
    - retry: {attempts: 10, interval: 3}
    - require: [reboot]
{% endfor %}

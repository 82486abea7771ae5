# What each web host does. A host that fails stays out of the load balancer.

{% macro balancer(in_service) %}
  salt.state:
    - tgt: G@role:balancer
    - sls: balancer
    - pillar:
        member: {{ grains.id | json }}
        in_service: {{ in_service }}
{% endmacro %}

drain:
  {{ balancer(false) }}

upgrade:
  pkg.uptodate:
    - refresh: true
    - require: [drain]

reboot:
  system.rebooted:
    - if_required: true
    - require: [upgrade]

healthy:
  cmd.run:
    - name: systemctl is-active demo-app
    - retry: {attempts: 10, interval: 1}
    - require: [reboot]

restore:
  {{ balancer(true) }}
    - require: [healthy]

# A web host is patched while it is out of the balancer. One that fails stays out.

{% macro tell_balancer(word) %}
  salt.state:
    - tgt: G@role:balancer
    - sls: balancer
    - pillar: {member: {{ grains.id | json }}, word: {{ word }} }
{% endmacro %}

include: [patch]

drain:
  {{ tell_balancer('drain') }}
    - require_in: [upgrade]

restore:
  {{ tell_balancer('ready') }}
    - require: [healthy]

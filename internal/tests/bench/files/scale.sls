# One state in ten writes a file or runs a command. The others find nothing to change.
{% set home = salt['environ.get']('HOME') %}
{% for number in range(pillar.states) %}
state{{ number }}:
{% if number % 30 == 9 %}
  cmd.run: [name: uname]
{% elif number % 10 == 9 %}
  file.managed: [name: {{ home }}/{{ pillar.states }}-{{ pillar.round }}-{{ number }}, contents: {{ grains.id }}]
{% elif number % 30 == 0 %}
  pkg.installed: [name: demo-lib]
{% elif number % 30 == 1 %}
  service.running: [name: demo-app]
{% else %}
  file.managed: [name: {{ pillar.settled }}/{{ number }}, source: "salt://number.j2", template: jinja, context: {number: {{ number }}}]
{% endif %}
{% endfor %}

{% for package in ['demo-app', 'demo-dep', 'demo-tool'] %}
{{ package }}: pkg.installed
{% endfor %}
{% for part in range(5) %}
/srv/app/{{ part }}: {file.directory: [makedirs: true]}
{% endfor %}
{% for number in range(20) %}
/srv/app/{{ number % 5 }}/{{ number }}.ini:
  file.managed: [source: "salt://app.ini.j2", template: jinja, mode: '0644', context: {node: {{ grains.id }}}]
{% endfor %}
service: {service.running: [name: demo-app, enable: true]}
touch /srv/app/seeded: {cmd.run: [creates: /srv/app/seeded]}

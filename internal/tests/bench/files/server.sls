{% for number in range(5) %}
worker{{ number }}: user.present
{% endfor %}
/srv/static: {file.recurse: [source: "salt://static"]}
/srv/conf: file.directory
{% for number in range(40) %}
/srv/conf/{{ number }}.ini:
  file.managed: [source: "salt://app.ini.j2", template: jinja, context: {node: {{ grains.id }}}]
{% endfor %}
{% for number in range(10) %}
limit{{ number }}: {file.append: [name: /etc/profile, text: LIMIT{{ number }}=1]}
{% endfor %}
{% for number in range(20) %}
touch /srv/conf/step{{ number }}: {cmd.run: [unless: ls /srv/conf/step{{ number }}]}
{% endfor %}

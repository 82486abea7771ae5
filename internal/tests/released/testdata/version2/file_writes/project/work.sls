a: {file.managed: [name: /etc/app/a, contents: {{ pillar.greeting }}]}
b: {file.managed: [name: /etc/app/b, source: 'salt://b.j2', template: jinja]}
c: {file.managed: [name: /etc/app/c, contents: new]}
app: {service.running: [reload: true, watch: [a]]}
watches_b: {cmd.wait: [name: trace watches_b, watch: [b]]}
after: {cmd.run: [name: trace after, onchanges: [a, b, c]]}

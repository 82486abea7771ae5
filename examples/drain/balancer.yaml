# What a load balancer does for one web host. Hosts take turns here, so no edit is lost.
# Its file has a line such as "server web1:80;" for each.

upstreams:
  file.replace:
    - name: {{ pillar.get('upstreams', '/etc/nginx/conf.d/upstream.conf') }}
    - pattern: '(server {{ pillar.member | regex_escape }}:\d+)( down)?;'
    - repl: '\1{{ "" if pillar.in_service else " down" }};'
    - backup: false

balancer:
  service.running:
    - name: {{ pillar.get('balancer', 'nginx') }}
    - reload: true
    - watch: [upstreams]

# The balancer has a file for each member, which says whether it gets requests.
# examples/drain does the same in the configuration of nginx.

/etc/balancer/{{ pillar.member }}:
  file.managed:
    - contents: {{ pillar.word }}
    - makedirs: true

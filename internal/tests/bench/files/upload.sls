/srv/large:
  file.managed:
    - source: salt://large

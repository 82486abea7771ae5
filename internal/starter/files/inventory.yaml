# Your hosts: put them in the place of these. A bare name is enough if "ssh NAME" works.
# "plan hosts" shows how each is reached.

roster_defaults:
  sudo: true   # take this out if you log in as root

web1:
  # host: 192.0.2.11
  # user: admin
  grains: {role: web}

web2:
  grains: {role: web}

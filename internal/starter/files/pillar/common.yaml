# Your own data, which state files read as pillar.NAME.

team: ops

# The services that must run after a host is patched, such as [nginx].
services: []

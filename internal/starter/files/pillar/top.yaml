# Which pillar files each host gets.

base:
  '*': [common]

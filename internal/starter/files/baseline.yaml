# What every host should be like. "plan doc" lists the states that you can add.

/etc/managed-by-plan:
  file.managed:
    - mode: '0644'
    - contents: |
        {{ grains.id }} is managed with plan, by the team {{ pillar.team }}.

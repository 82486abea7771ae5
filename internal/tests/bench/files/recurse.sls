/srv/{{ pillar.tree }}: {file.recurse: [source: "salt://{{ pillar.tree }}"]}

code: {git.latest: [name: /srv/origin, target: /srv/checkout, rev: main]}
after: {cmd.run: [name: trace after, onchanges: [code]]}

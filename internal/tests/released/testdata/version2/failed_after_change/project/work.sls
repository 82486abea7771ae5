conf: {file.managed: [name: /etc/app/conf, contents: new]}
migrate: {cmd.run: [name: 'trace migrate; [ $(hostname) = web2 ] || test -e /srv/gate/open']}
restart: {cmd.run: [name: trace restart, onchanges: [conf], require: [migrate]]}

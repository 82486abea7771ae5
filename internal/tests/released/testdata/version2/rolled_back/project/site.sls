deploy: {salt.function: [name: cmd.run, tgt: '*', arg: ['trace deploy; [ $(hostname) = web1 ] || test -e /srv/gate/open']]}
rollback: {salt.function: [name: cmd.run, tgt: '*', arg: [trace rollback], onfail: [deploy]]}

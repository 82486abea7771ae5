prepare: {salt.function: [name: cmd.run, tgt: '*', arg: [trace prepare]]}
roll: {salt.state: [tgt: '*', sls: work, batch: 1]}

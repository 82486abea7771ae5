first: {cmd.run: [name: trace first]}
leave: {salt.state: [tgt: web1, sls: drain]}
work: {cmd.run: [name: trace work, onchanges: [leave]]}
return: {salt.function: [name: cmd.run, tgt: web1, arg: [trace undrain], require: [work]]}

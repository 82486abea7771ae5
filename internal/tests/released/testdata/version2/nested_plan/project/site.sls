first: {salt.function: [name: cmd.run, tgt: web1, arg: [trace first]]}
inner: {salt.runner: [name: state.orchestrate, mods: inner]}
last: {salt.function: [name: cmd.run, tgt: web1, arg: [trace last], onchanges: [inner]]}

reboot: {salt.function: [name: cmd.run, tgt: web1, arg: [reboot-soon]]}
wait: {salt.wait_for_event: [name: salt/minion/*/start, id_list: [web1], timeout: 120, require: [reboot]]}
after: {salt.function: [name: cmd.run, tgt: web1, arg: [trace after], onchanges: [wait]]}

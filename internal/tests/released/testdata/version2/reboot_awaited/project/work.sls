kernel: {pkg.installed: [name: demo-kernel, version: '2.0']}
reboot: {system.rebooted: [if_required: true]}
after: {cmd.run: [name: trace after, onchanges: [reboot]]}

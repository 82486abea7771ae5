upgrade: pkg.uptodate
reboot: {system.rebooted: [onchanges: [upgrade]]}
systemctl is-active ssh: {cmd.run: [require: [reboot]]}

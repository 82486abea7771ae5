demo-conf: pkg.installed
demo-slow: {pkg.installed: [require: [demo-conf]]}
after: {cmd.run: [name: trace after, onchanges: [demo-slow]]}

demo-conf: pkg.latest
demo-slow: {pkg.latest: [require: [demo-conf]]}
after: {cmd.run: [name: trace after, onchanges: [demo-slow]]}

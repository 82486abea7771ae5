demo-slow: pkg.installed
after: {cmd.run: [name: trace after, onchanges: [demo-slow]]}

nightly: {cron.present: [name: /bin/true, minute: 5, hour: 3, dayweek: 1, month: 2]}
after: {cmd.run: [name: trace after, onchanges: [nightly]]}

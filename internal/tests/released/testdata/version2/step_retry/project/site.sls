flaky:
  salt.function:
    - name: cmd.run
    - tgt: web1
    - arg: ['trace try; [ $(grep -c try /var/log/trace) != 1 ] && gate && echo passed']
    - retry: {attempts: 3, interval: 0}
after: {salt.function: [name: cmd.run, tgt: web1, arg: [trace after], onchanges: [flaky]]}

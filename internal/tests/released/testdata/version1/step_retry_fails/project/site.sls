flaky:
  salt.function:
    - name: cmd.run
    - tgt: web1
    - arg: ['trace try; [ $(grep -c try /var/log/trace) = 1 ] || gate; echo failed; false']
    - retry: {attempts: 3, interval: 0}
rescue: {salt.function: [name: cmd.run, tgt: web1, arg: [trace rescue], onfail: [flaky]]}

flaky:
  cmd.run:
    - name: trace try; n=$(grep -c try /var/log/trace); [ $n = 1 ] || gate; echo failed; false
    - retry: {attempts: 3, interval: 0}
rescue: {cmd.run: [name: trace rescue, onfail: [flaky]]}

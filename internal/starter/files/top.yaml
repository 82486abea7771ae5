# Which state files each host gets. The drift job holds hosts against these.

base:
  '*': [baseline]

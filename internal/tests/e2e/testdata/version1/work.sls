a: {cmd.run: [name: echo a >>~/log; echo from a]}
b: {cmd.run: [name: 'echo b >>~/log; test -e ~/open || sleep {{ pillar.wait }}']}
c: {cmd.run: [name: echo c >>~/log, onchanges: [a]]}

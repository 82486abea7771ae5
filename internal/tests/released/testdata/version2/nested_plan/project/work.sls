work: {cmd.run: [name: trace work; gate; echo worked]}
restart: {cmd.run: [name: trace restart, onchanges: [work]]}

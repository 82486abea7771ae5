first: {cmd.run: [name: trace first]}
guarded: {cmd.run: [name: trace guarded, onlyif: trace onlyif, unless: trace unless; gate; false]}
after: {cmd.run: [name: trace after, onchanges: [guarded]]}

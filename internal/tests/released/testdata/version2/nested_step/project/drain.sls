mark: {cmd.run: [name: trace mark]}
drain: {cmd.run: [name: trace drain; gate; echo drained]}
reload: {cmd.run: [name: trace reload, onchanges: [mark]]}

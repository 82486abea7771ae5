first: {salt.state: [tgt: web1, sls: work, pillar: {wait: 0}]}
rest: {salt.state: [tgt: 'L@web2,web3', sls: work, pillar: {wait: 5}, batch: 1]}

# The names are those of "testfleet up 10", whose web5 plays the balancer.
balancer: {host: web5, grains: {role: balancer}}
db1: {grains: {role: db, cluster: main}}
db2: {grains: {role: db, cluster: main}}
web1: {grains: {role: web, rack: a}}
web2: {grains: {role: web, rack: a}}
web3: {grains: {role: web, rack: b}}
web4: {grains: {role: web, rack: b}}

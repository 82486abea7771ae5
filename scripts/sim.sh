# make sim: the long run of the simulation. SEED picks other plans and faults.
set -eu

# Jobs are small and short-lived, so garbage need not be collected often.
GOGC=400 go test -count=1 -timeout 1h -v -run 'Random|Sweep|Grouping|TwoControllers|Lockouts' ./internal/engine/sim -seed "${SEED:-1}" -faults 100000 -full

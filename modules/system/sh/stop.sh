# Runs $program, which stops the host, after a pause in which the answer can get back.
: "${program?}"

(trap '' HUP; sleep 3; exec "$program") </dev/null >/dev/null 2>&1 &

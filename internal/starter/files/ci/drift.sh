#!/bin/sh
# Looks for drift, and changes nothing. Arguments go to plan, as in --limit 'web*'.
# Exits with 0 if every host matches top.yaml, 2 if one has drifted, and 1 on a failure.
# drift.xml gets a JUnit test case for each state and host.
set -eu
cd "$(dirname "$0")/.."
exec plan apply '*' --test --detailed-exitcode --out junit "$@" >drift.xml

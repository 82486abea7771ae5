# Runs the function plan_install between plan_unhold and plan_hold. The holds come back even if it fails.
plan_unhold || exit
plan_install
status=$?
plan_hold || exit
exit $status

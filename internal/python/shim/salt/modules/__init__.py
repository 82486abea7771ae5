"""Execution modules that grains import, since they have no __salt__."""

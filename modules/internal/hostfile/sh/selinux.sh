# relabel [-R] PATH... gives new files the label that the policy has for their names.
selinux() { command -v selinuxenabled >/dev/null && selinuxenabled; }
relabel() { if selinux; then restorecon "$@" >/dev/null 2>&1 || :; fi; }

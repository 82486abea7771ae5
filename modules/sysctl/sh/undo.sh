# Keeps and puts back the running value of the parameter $subject, whose file is $data.
: "${subject?}" "${data?}" "${entry?}"

# Some parameters, such as vm.drop_caches, are orders, and have no value to read.
is_readable() { cat "$data" >/dev/null 2>&1; }

check() { [ ! -f "$data" ] || is_readable || cannot "what was written to $subject, which cannot be read"; }

state() { if is_readable; then cat "$data"; else echo unreadable; fi; }

# Unlike a shell, cat gives the kernel's reason for a refusal.
restore() { cat "$entry/before" >"$data"; }

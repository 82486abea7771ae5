# Prints a line for each unit file and init script, which starts with its name.
systemctl list-unit-files --no-legend --full 2>/dev/null
for script in /etc/init.d/*; do
	if [ -x "$script" ]; then printf '%s\n' "${script##*/}"; fi
done

# What site.sls does, with the fewest processes.
set -- demo-app demo-dep demo-tool
dpkg-query -W "$@" >/dev/null 2>&1 || apt-get -qqy install "$@" </dev/null
mkdir -p /srv/app/0 /srv/app/1 /srv/app/2 /srv/app/3 /srv/app/4
read -r node </etc/hostname
text=node=$node
for number in $(seq 0 39); do
	text="$text
setting$number=on"
done
for number in $(seq 0 19); do
	file=/srv/app/$((number % 5))/$number.ini old=
	[ ! -e "$file" ] || while read -r line; do old="$old$line
"; done <"$file"
	[ "$old" = "$text
" ] || echo "$text" >"$file"
done
systemctl -q is-active demo-app || systemctl enable --now demo-app
[ -e /srv/app/seeded ] || touch /srv/app/seeded

# What server.sls does, but for sending the folder. openssh.sh adds the check of that.
for number in 0 1 2 3 4; do id "worker$number" >/dev/null 2>&1 || useradd -m "worker$number"; done
mkdir -p /srv/conf
read -r node </etc/hostname
text=node=$node
for number in $(seq 0 39); do
	text="$text
setting$number=on"
done
for number in $(seq 0 39); do
	file=/srv/conf/$number.ini old=
	[ ! -e "$file" ] || while read -r line; do old="$old$line
"; done <"$file"
	[ "$old" = "$text
" ] || echo "$text" >"$file"
done
for number in $(seq 0 9); do grep -qx "LIMIT$number=1" /etc/profile || echo "LIMIT$number=1" >>/etc/profile; done
for number in $(seq 0 19); do ls "/srv/conf/step$number" >/dev/null 2>&1 || touch "/srv/conf/step$number"; done

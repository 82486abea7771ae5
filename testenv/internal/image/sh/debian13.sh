# ops can also become root through doas.
echo 'permit nopass ops' >/etc/doas.conf
chmod 400 /etc/doas.conf

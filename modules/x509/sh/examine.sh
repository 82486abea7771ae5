# answer PATH PASSPHRASE prints a word for what a file is, and then its public parts in PEM.
# Of a private key, that is the public key.
answer() {
	if [ ! -e "$1" ]; then echo missing; return; fi
	if [ ! -f "$1" ] || [ ! -r "$1" ]; then echo "$1 is not a regular file that can be read"; return 1; fi
	if grep -q -e '-----BEGIN .*PRIVATE KEY-----' "$1"; then
		if grep -q -e 'BEGIN ENCRYPTED' -e '^Proc-Type: .*ENCRYPTED' "$1"; then echo encrypted; else echo key; fi
		PLAN_PASSPHRASE=$2 openssl pkey -in "$1" -passin env:PLAN_PASSPHRASE -pubout 2>/dev/null
	elif grep -q -e '-----BEGIN ' "$1"; then
		echo pem
	else
		echo der
		openssl x509 -inform DER -in "$1" 2>/dev/null || openssl req -inform DER -in "$1" 2>/dev/null
	fi
	sed -n -e '/^-----BEGIN .*PRIVATE/,/^-----END /d' -e '/^-----BEGIN /,/^-----END /p' "$1"
}

# Prints the signature of standard input, in base64. Without $digest, the key is one that signs whole messages.
: "${key?}" "${passphrase?}" "${digest?}"

dir=$(mktemp -d) || exit
trap 'rm -rf "$dir"' EXIT
cat >"$dir/message" || exit
export PLAN_PASSPHRASE="$passphrase"
if [ -n "$digest" ]; then
	openssl dgst "-$digest" -sign "$key" -passin env:PLAN_PASSPHRASE -out "$dir/signature" "$dir/message" || exit
else
	openssl pkeyutl -sign -rawin -inkey "$key" -passin env:PLAN_PASSPHRASE -in "$dir/message" -out "$dir/signature" || exit
fi
openssl base64 -in "$dir/signature"

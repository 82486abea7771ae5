# Copies the user's script from descriptor 7 to a file that its user can read, and sets "$@" to the
# command that runs it. That names the interpreter, because scratch space may be mounted noexec.
: "${plan_name?}" "${plan_shell?}"

plan_dir=$(mktemp -d) || exit
trap 'rm -rf "$plan_dir"' EXIT
trap 'exit 143' TERM
plan_file=$plan_dir/$plan_name
cat <&7 >"$plan_file" && chmod 700 "$plan_file" || exit
exec 7<&-
IFS= read -r plan_line <"$plan_file"
case $plan_line in
'#!'*)
	read -r plan_program plan_option <<EOF
${plan_line#??}
EOF
	set -- "$plan_program" ${plan_option:+"$plan_option"} "$plan_file";;
?ELF*) set -- "$plan_file";;
*) set -- "$plan_shell" "$plan_file";;
esac

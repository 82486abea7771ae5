#!/bin/sh
# The SSH_ASKPASS of plan's ssh commands: it hands the question to plan, and prints the answer.
dir=${0%/*}
mkfifo "$dir/$$" && printf %s "$1" >"$dir/$$.question" || exit
exec 3<>"$dir/$$"
echo "${PLAN_ASKPASS_LOGIN:-none} $$ ${SSH_ASKPASS_PROMPT:-secret}" >"$dir/questions"
IFS= read -r answer <&3 && printf '%s\n' "$answer"

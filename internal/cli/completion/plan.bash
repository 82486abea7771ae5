# Completion for plan. Load it with: eval "$(plan completion bash)"
_plan_complete() {
	local word candidate
	local -a typed
	# Bash splits words at '=' and ':' too, so take them from the line.
	IFS=$' \t' read -r -a typed <<<"${COMP_LINE:0:COMP_POINT}."
	typed[${#typed[@]}-1]=${typed[${#typed[@]}-1]%.}
	word=${typed[${#typed[@]}-1]}
	COMPREPLY=()
	while IFS= read -r candidate; do
		# $2 is the end of the word that bash will replace.
		printf -v candidate %q "${candidate:${#word}-${#2}}"
		COMPREPLY+=("${candidate//\\,/,}")
	done < <("${typed[0]/#\~/$HOME}" __complete "${typed[@]:1}" 2>/dev/null)
	if [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *[=:] ]]; then
		compopt -o nospace 2>/dev/null
	fi
	return 0
}
complete -o default -F _plan_complete plan

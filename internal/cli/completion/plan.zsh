#compdef plan
# Completion for plan. Load it, after compinit, with: eval "$(plan completion zsh)"
_plan() {
	local -a candidates
	candidates=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
	if (( ! $#candidates )); then
		compset -P '*='
		_files
		return
	fi
	compadd -S '' -- ${(M)candidates:#*[=:]}
	compadd -- ${candidates:#*[=:]}
	return 0
}
if [[ $funcstack[1] == _plan ]]; then
	_plan "$@"
else
	compdef _plan plan
fi

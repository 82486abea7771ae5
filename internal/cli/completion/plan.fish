# Completion for plan. Load it with: plan completion fish | source
function __plan_complete
    set -l typed (commandline -opc)
    set -l word (commandline -ct)
    set -l candidates (command $typed[1] __complete $typed[2..] "$word" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\n' $candidates
    else
        __fish_complete_path "$word"
    end
end
complete -c plan -f -a '(__plan_complete)'

# bash completion for tensor. Made by `tensor completions bash`.

_tensor_files() {
    local word
    compopt -o filenames 2> /dev/null
    while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -f -- "$1")
}

_tensor() {
    local line=${COMP_LINE:0:COMP_POINT} words kind word
    local part=${2//\\/} redirection='(^|[[:space:]])[0-9&]*[<>]+[&|]?[[:space:]]*[^[:space:]<>]+'
    COMPREPLY=()
    if [[ ${line%"$2"} =~ [\<\>][[:space:]]*$ ]]; then
        _tensor_files "$part"
        return
    fi
    # What stands in quotes is escaped instead.
    local typed=$line quote= letter at
    line=
    for ((at = 0; at < ${#typed}; at++)); do
        letter=${typed:at:1}
        if [[ $letter == "$quote" ]]; then
            quote=
        elif [[ -z $quote && $letter == [\'\"] ]]; then
            quote=$letter
        else
            line+=${quote:+\\}$letter
        fi
    done
    # Redirections are the shell's own, and no arguments.
    while [[ $line =~ $redirection ]]; do line=${line/"${BASH_REMATCH[0]}"/}; done
    # COMP_WORDS is cut at every ':' and '=', so the line is split again. Without -r, read undoes backslashes.
    read -a words <<< "$line"
    [[ $line == *[^\\]' ' ]] && words+=('')
    # Readline replaces only $2, the part after the last of those characters.
    local current=${words[${#words[@]} - 1]}
    local kept=${current%"$part"}
    {
        read -r kind
        while IFS=$'\t' read -r word _; do
            word=${word#"$kept"}
            [[ $quote ]] || printf -v word %q "$word"
            COMPREPLY+=("$word")
        done
    } < <("$1" __complete "${words[@]:1}" 2> /dev/null)
    if [[ $kind == files ]]; then _tensor_files "$part"; fi
}

complete -F _tensor tensor

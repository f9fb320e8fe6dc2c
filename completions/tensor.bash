# bash completion for tensor. Made by `tensor completions bash`.

_tensor() {
    local line=${COMP_LINE:0:COMP_POINT} words kind word
    # COMP_WORDS is cut at every ':' and '=', so the line is split again. Without -r, read undoes backslashes.
    read -a words <<< "${line//[\'\"]/}"
    [[ $line == *[^\\]' ' ]] && words+=('')
    # Readline replaces only $2, the part after the last of those characters.
    local current=${words[${#words[@]} - 1]} part=${2//\\/}
    local kept=${current%"$part"}
    COMPREPLY=()
    {
        read -r kind
        while IFS=$'\t' read -r word _; do
            printf -v word %q "${word#"$kept"}"
            COMPREPLY+=("$word")
        done
    } < <("$1" __complete "${words[@]:1}" 2> /dev/null)
    if [[ $kind == files ]]; then
        compopt -o filenames 2> /dev/null
        while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -f -- "$part")
    fi
}

complete -F _tensor tensor

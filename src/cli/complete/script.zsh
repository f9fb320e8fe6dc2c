#compdef tensor
# zsh completion for tensor. Made by `tensor completions zsh`.

_tensor() {
    local -a reply offers
    local line found=1
    reply=("${(@f)$("${(Q)words[1]}" __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2> /dev/null)}")
    for line in "${(@)reply[2,-1]}"; do
        local word=${${line%%$'\t'*}//\\/\\\\} about=${line#*$'\t'}
        offers+=("${word//:/\\:}${about:+:$about}")
    done
    # A path may follow NAME= or --option=.
    [[ $reply[1] == files ]] && () {
        local PREFIX=$PREFIX IPREFIX=$IPREFIX
        compset -P 1 '[^/]#='
        _files
    } && found=0
    # A leading ~ stays as it was typed, or it would be quoted.
    compset -P '[~]/' && offers=("${(@)offers#[~]/}")
    (( $#offers )) && _describe tensor offers && found=0
    return found
}

if [[ $funcstack[1] == _tensor ]]; then _tensor "$@"; else compdef _tensor tensor; fi

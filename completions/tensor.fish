# fish completion for tensor. Made by `tensor completions fish`.

function __tensor_complete
    set -l words (commandline -opc)
    set -l program $words[1]
    set -e words[1]
    set -l current (commandline -ct)
    set -l plain (string unescape -- "$current")
    set -l reply ($program __complete $words "$plain" 2>/dev/null)
    if test "$reply[1]" = files
        __fish_complete_path "$current"
    end
    set -e reply[1]
    string join \n -- $reply
end

complete -c tensor -f -a '(__tensor_complete)'

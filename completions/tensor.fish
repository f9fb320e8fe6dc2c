# fish completion for tensor. Made by `tensor completions fish`.

function __tensor_complete
    set -l current (commandline -ct)
    # Redirections are the shell's own, and no arguments. The x makes a word of an empty last one.
    set -l redirection '(^|\s)[0-9&]*[<>]+[&?]?\s*[^\s<>]+'
    set -l line (commandline -cp | string collect)
    string replace -ra -- $redirection '' "$line"x | read -lzat words
    set words (string match -rv '^\n$' -- $words)
    set -l program $words[1]
    set -e words[-1]
    set -e words[1]
    set -l plain (string unescape -- "$current")
    set -l reply ($program __complete $words "$plain" 2>/dev/null)
    if test "$reply[1]" = files
        # A command without completions of its own gets fish's files, with ~ and variables expanded.
        complete --do-complete "__tensor_files $current"
    end
    set -e reply[1]
    string join \n -- $reply
end

complete -c tensor -f -a '(__tensor_complete)'

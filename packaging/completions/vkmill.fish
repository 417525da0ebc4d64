# Completes vkmill, vkmilld and vkmill-load in fish.
function __vkmill_offers
    set -l words (commandline -opc)
    set -l begun (commandline -ct)
    $words[1] __complete $words[2..] "$begun" 2>/dev/null
end

function __vkmill_flags
    set -l words (commandline -opc)
    string match -q -- '-*' (commandline -ct)
    and $words[1] --help 2>/dev/null | string replace -rf '^  (--[a-z-]+).*' '$1'
end

complete -c vkmill -a '(__vkmill_offers)'
complete -c vkmill -n 'count (__vkmill_offers) >/dev/null' --no-files
complete -c vkmilld -c vkmill-load -a '(__vkmill_flags)'

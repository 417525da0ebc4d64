# shellcheck shell=bash
# Completes vkmill, vkmilld and vkmill-load in bash. Where these offer nothing, bash offers files.

_vkmill() {
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}

_vkmill_flags() {
    COMPREPLY=()
    [[ $2 == -* ]] || return 0
    local flags
    flags=$("${1/#\~/$HOME}" --help 2>/dev/null | sed -n 's/^  \(--[a-z-]*\).*/\1/p')
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$2")
}

complete -o default -F _vkmill vkmill
complete -o default -F _vkmill_flags vkmilld vkmill-load

#compdef vkmill vkmilld vkmill-load
# Completes vkmill, vkmilld and vkmill-load in zsh.

if [[ $service != vkmill ]]; then
    _gnu_generic
    return
fi
local -a offers
offers=(${(f)"$(${~words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if ((${#offers})); then compadd -a offers; else _files; fi

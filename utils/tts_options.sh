# shellcheck shell=bash disable=SC2034
# A run.sh sources this, assigns the defaults that its corpus needs, and calls parse_recipe_options "$@".
# From then on each option is a read-only variable. There are also ${data}, ${raw}, ${manifests} and ${exp}.

utils=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

parse_recipe_options() {
    local _caller=${PWD} _commands
    if [ "${1:-}" = --list-variables ]; then # for Python's Recipe
        _list_variables
        exit
    fi
    cd "$(dirname "$0")" || exit
    # shellcheck source=/dev/null
    . ./path.sh
    _commands=$(_list_variables | espnet_lite options -- "$0" "${_caller}" "$@") || exit
    eval "${_commands}"
}

_list_variables() {
    local _name
    printf '\0'
    for _name in $(compgen -v | grep -E '^[[:lower:]]' | grep -vxE 'utils|commands'); do
        printf '%s=%s\0' "${_name}" "${!_name:-}"
    done
}

# shellcheck disable=SC2154
runs() { [ "${stage}" -le "$1" ] && [ "${stop_stage}" -ge "$1" ]; }

# shellcheck shell=bash
# Source this after setting defaults. Each leading `--some-name value` or `--some-name=value` then sets the
# variable some_name, which must exist. The other arguments stay in "$@". --help prints ${help_message}.
# If ${option_names} is set, it lists the only variables that may be set.

while [ $# -gt 0 ]; do
    case "$1" in
        -h | --help)
            printf '%s\n' "${help_message:-See the top of $0 for its options.}"
            exit 0
            ;;
        --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
        --*)
            _name=${1#--}
            _name=${_name//-/_}
            if ! [[ ${_name} =~ ^[A-Za-z][A-Za-z0-9_]*$ && -n ${!_name+set} &&
                " ${option_names:-${_name}} " == *[[:space:]]"${_name}"[[:space:]]* ]]; then
                echo "error: $1 is not an option of $0. See --help." >&2
                exit 2
            elif [ $# -lt 2 ]; then
                echo "error: $1 needs a value." >&2
                exit 2
            elif [[ ${!_name} =~ ^(true|false)$ && ! $2 =~ ^(true|false)$ ]]; then
                echo "error: $1 takes true or false, not '$2'." >&2
                exit 2
            fi
            printf -v "${_name}" '%s' "$2"
            shift 2
            ;;
        *) break ;;
    esac
done
unset _name

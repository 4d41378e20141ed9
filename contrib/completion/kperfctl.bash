# shellcheck shell=bash
# bash completion for kperfctl. Commands, options and their values come from its --help.

_kperfctl_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_kperfctl_events() {
    _kperfctl_offer "$("${words[0]}" events 2>/dev/null | awk '$1 ~ /^[a-z]/ { print $1 }')"
    __ltrim_colon_completions "$cur"
}

_kperfctl() {
    local cur prev words cword
    _init_completion -n : || return

    local command='' index
    for ((index = 1; index < cword; index++)); do
        case ${words[index]} in
        --)
            # Colons split COMP_WORDS further than words, so the offset is found again there.
            local offset=1
            until [[ ${COMP_WORDS[offset]} == -- ]]; do
                ((offset++))
            done
            _command_offset $((offset + 1))
            return
            ;;
        --socket) ((index++)) ;;
        -*) ;;
        *) command=${command:-${words[index]}} ;;
        esac
    done

    local help value='' meaning=''
    help=$("${words[0]}" ${command:+"$command"} --help 2>/dev/null) || return
    if [[ $prev == -* ]]; then
        read -r value meaning < <(
            sed -nE "s/^  (${prev}, --[a-z-]+|(-., |    )${prev}) ([^ ].*)/\3/p" <<<"$help")
    fi
    case $value in
    FORMAT | KEY) _kperfctl_offer "$(sed -E 's/\(.*\)|,| or / /g' <<<"$meaning")" ;;
    EVENT) _kperfctl_events ;;
    PID*) _pids ;;
    FILE | OUT | PATH) _filedir ;;
    ?*) ;;
    *)
        if [[ $cur == -* ]]; then
            _kperfctl_offer "$(sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p' <<<"$help")"
        elif [[ -z $command ]]; then
            _kperfctl_offer "$(sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p' <<<"$help")"
        elif [[ $command == trace ]]; then
            _kperfctl_events
        else
            _filedir kperf
        fi
        ;;
    esac
}
complete -F _kperfctl kperfctl

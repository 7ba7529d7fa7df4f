# shellcheck shell=bash
# Completes commands and options from what --help prints, and otherwise file names.
_clearslice() {
  local word=${COMP_WORDS[COMP_CWORD]} commands="info noise filter convert threshold slice render devices" command=() words=""
  if ((COMP_CWORD > 1)) && [[ " $commands " == *" ${COMP_WORDS[1]} "* ]]; then command=("${COMP_WORDS[1]}"); fi
  if [[ $word == -* ]]; then
    words=$("$1" "${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+' | sort -u)
  elif ((COMP_CWORD == 1)); then
    words=$commands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _clearslice clearslice

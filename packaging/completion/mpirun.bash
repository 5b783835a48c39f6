# Completion for Skua's mpirun. It serves the command that this file, or the link to it, is named after.

_skua_mpirun() {
  local -A values=(
@BASH_VALUES@
  )
  local typed=${COMP_WORDS[COMP_CWORD]} before wanted=() word name choices
  # COMP_WORDS is also split at the colon of host:4, which would look like the one between programs.
  read -a before <<<"${COMP_LINE:0:COMP_POINT}."

  # Finds what the word under the cursor is: an option's value, the program, or one of its arguments.
  for word in "${before[@]:1:${#before[@]}-2}"; do
    name=${word#-}
    name=${name#-}
    if [[ $word == : ]]; then
      wanted=()
    elif [[ ${wanted[0]-} == ARGUMENT ]]; then
      continue
    elif [[ ${wanted[*]} == "NAME VALUE" && $word == *=* ]]; then
      wanted=()
    elif ((${#wanted[@]})) && [[ ${wanted[0]} != "["* || $word != -* ]]; then
      wanted=("${wanted[@]:1}")
    elif [[ $word == -* ]]; then
      read -ra wanted <<<"${values[${name:-_}]-}"
    else
      wanted=(ARGUMENT)
    fi
  done
  [[ ${wanted[0]-} == "["* && $typed == -* ]] && wanted=()

  case ${wanted[0]-} in
    "") if [[ $typed == -* ]]; then choices=(-W "@OPTIONS@"); else choices=(-c); fi ;;
    PARAMETER) choices=(-W "@PARAMETERS@") ;;
    VALUE) [[ " @BOOLEANS@ " == *" $word "* ]] && choices=(-W "true false") ;;
    LEVEL) choices=(-W "hwthread core l1cache l2cache l3cache numa socket node") ;;
    FOLDER* | "[DIR]") choices=(-d) ;;
    FILE | ARGUMENT) choices=(-f) ;;
    COMMAND) choices=(-c) ;;
    [a-z]*) choices=(-W "${wanted[0]}") ;;
  esac
  COMPREPLY=()
  if [[ ${choices-} ]]; then mapfile -t COMPREPLY < <(compgen "${choices[@]}" -- "$typed"); fi
}

complete -o filenames -F _skua_mpirun "${BASH_SOURCE[0]##*/}"

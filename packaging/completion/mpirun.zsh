#compdef mpirun mpiexec oshrun
# Completion for Skua's mpirun.

local -A values=(
@ZSH_VALUES@
)
local -a described_options=(
@DESCRIBED_OPTIONS@
)
local -a described_parameters=(
@DESCRIBED_PARAMETERS@
)
local -a wanted
local word

for word in "${(@)words[2,CURRENT-1]}"; do
  if [[ $word == : ]]; then
    wanted=()
  elif [[ $wanted[1] == ARGUMENT ]]; then
    continue
  elif [[ $wanted == "NAME VALUE" && $word == *=* ]]; then
    wanted=()
  elif (($#wanted)) && [[ $wanted[1] != \[* || $word != -* ]]; then
    shift wanted
  elif [[ $word == -* ]]; then
    wanted=(${=values[${${word#-}#-}]})
  else
    wanted=(ARGUMENT)
  fi
done
[[ $wanted[1] == \[* && $PREFIX == -* ]] && wanted=()

case $wanted[1] in
  "") if [[ $PREFIX == -* ]]; then _describe option described_options; else _command_names -e; fi ;;
  PARAMETER) _describe parameter described_parameters ;;
  VALUE) [[ " @BOOLEANS@ " == *" $word "* ]] && compadd true false ;;
  LEVEL) compadd hwthread core l1cache l2cache l3cache numa socket node ;;
  FOLDER* | "[DIR]") _directories ;;
  FILE | ARGUMENT) _files ;;
  COMMAND) _command_names -e ;;
  [a-z]*) compadd $wanted[1] ;;
  *) _message $wanted[1] ;;
esac

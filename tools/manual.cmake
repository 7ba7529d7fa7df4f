# Writes the man page to `manual`. The options section is generated from the --help output of `program`.
execute_process(COMMAND "${program}" --version OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
set(options "")
foreach(command "" info noise filter convert threshold slice render devices)
  execute_process(COMMAND "${program}" ${command} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "${program}" clearslice help "${help}")
  string(REPLACE "\\" "\\e" help "${help}")
  string(REPLACE "-" "\\-" help "${help}")
  string(REPLACE "\n" "\n\\&" help "${help}")
  string(APPEND options ".SS clearslice ${command}\n.nf\n${help}\n.fi\n")
endforeach()
configure_file("${CMAKE_CURRENT_LIST_DIR}/../assets/clearslice.1.in" "${manual}" @ONLY)

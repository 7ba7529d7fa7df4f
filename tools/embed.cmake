# embed_file(TARGET SYMBOL FILE) compiles FILE's bytes into TARGET as
#   extern const unsigned char SYMBOL[];  (null-terminated)
#   extern const std::size_t SYMBOL_size;
# in the namespace clearslice.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${input}" bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(WRITE "${output}" "#include <cstddef>
namespace clearslice {
extern const unsigned char ${symbol}[] = {${bytes}0};
extern const std::size_t ${symbol}_size = sizeof ${symbol} - 1;
}
")
  return()
endif()

function(embed_file target symbol file)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${symbol}.cpp")
  add_custom_command(OUTPUT "${output}" DEPENDS "${file}" "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" VERBATIM
                     COMMAND "${CMAKE_COMMAND}" "-Dinput=${file}" "-Doutput=${output}" -Dsymbol=${symbol}
                             -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  target_sources(${target} PRIVATE "${output}")
endfunction()

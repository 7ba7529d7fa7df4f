if(CLEARSLICE_PYTHON)
  add_test(NAME interop.Python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${CLEARSLICE_PYTHON})
  set_tests_properties(interop.Python PROPERTIES TIMEOUT 900)
endif()

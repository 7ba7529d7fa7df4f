# The example is also built here, so that it has a compile command for clang-tidy.
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/denoise example EXCLUDE_FROM_ALL)
add_dependencies(tests clearslice_api)
if(UNIX)
  add_test(NAME api.ExampleBuildsAgainstTheInstalledTreeAndEqualsTheCommandLine
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed_test.sh ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/examples/denoise)
  set_tests_properties(api.ExampleBuildsAgainstTheInstalledTreeAndEqualsTheCommandLine PROPERTIES RESOURCE_LOCK install)
endif()

if(CLEARSLICE_PYTHON)
  add_dependencies(tests _core)
  add_test(NAME api.Python COMMAND ${CLEARSLICE_PYTHON} -B -m pytest --quiet tests/api WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(api.Python PROPERTIES TIMEOUT 600 ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  add_test(NAME api.WheelWorksInANewEnvironment
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wheel_test.sh ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR} ${CLEARSLICE_PYTHON})
  set_tests_properties(api.WheelWorksInANewEnvironment PROPERTIES RESOURCE_LOCK install)
endif()

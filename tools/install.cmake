# Install rules for both executables, their non-system shared libraries, and the desktop integration files.
include(GNUInstallDirs)
set(private_libraries ${CMAKE_INSTALL_LIBDIR}/clearslice)
file(RELATIVE_PATH relative_library_directory /${CMAKE_INSTALL_BINDIR} /${private_libraries})
# Without BUILD_WITH_INSTALL_RPATH, CMake pads the RPATH with empty entries, which resolve to the working directory.
set_target_properties(clearslice clearslice-view PROPERTIES INSTALL_RPATH $ORIGIN/${relative_library_directory}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS clearslice clearslice-view RUNTIME_DEPENDENCY_SET libraries)
set_target_properties(clearslice_api PROPERTIES INSTALL_RPATH $ORIGIN/clearslice BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS clearslice_api EXPORT targets RUNTIME_DEPENDENCY_SET libraries FILE_SET HEADERS)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/Clearslice)
install(EXPORT targets NAMESPACE Clearslice:: FILE ClearsliceConfig.cmake DESTINATION ${package_directory})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(ClearsliceConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ClearsliceConfigVersion.cmake DESTINATION ${package_directory})
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(CODE "if(POLICY CMP0207)\n  cmake_policy(SET CMP0207 NEW)\nendif()")
if(WIN32)
  install(RUNTIME_DEPENDENCY_SET libraries PRE_EXCLUDE_REGEXES "^(api|ext)-ms-" POST_EXCLUDE_REGEXES "/[Ss]ystem32/")
  return()
endif()

# The OpenGL and X11 libraries are excluded, because they must match the target system's graphics driver.
install(RUNTIME_DEPENDENCY_SET libraries
        PRE_EXCLUDE_REGEXES "^lib(GL|OpenGL|EGL|X|xcb)" "^lib(c|m|dl|rt|pthread)\\.so" "^ld-linux"
        POST_EXCLUDE_REGEXES "^(/usr)?/lib"
        LIBRARY DESTINATION ${private_libraries})

# Remove the build environment from the RPATH of the installed executables.
foreach(program clearslice clearslice-view)
  install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}/${program}\"
                     NEW_RPATH [[$ORIGIN/${relative_library_directory}]])")
endforeach()

install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}/libclearslice.so.0\"
                   NEW_RPATH [[$ORIGIN/clearslice]])")

# conda-forge's Dear ImGui links an SDL2 that loads SDL3 with dlopen, and aborts at startup if it is missing.
if(SDL2_DIR)
  foreach(name libSDL3.so.0 libiconv.so.2)
    if(EXISTS ${SDL2_DIR}/../../${name})
      file(REAL_PATH ${SDL2_DIR}/../../${name} library)
      install(FILES ${library} DESTINATION ${private_libraries} RENAME ${name})
    endif()
  endforeach()
endif()

install(FILES assets/clearslice.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
install(FILES assets/clearslice.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
install(FILES assets/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME clearslice)
install(CODE "set(program [[$<TARGET_FILE:clearslice>]])
              set(manual [[${PROJECT_BINARY_DIR}/clearslice.1]])
              include([[${PROJECT_SOURCE_DIR}/tools/manual.cmake]])")
install(FILES ${PROJECT_BINARY_DIR}/clearslice.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

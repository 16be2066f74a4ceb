# What `make install` and `make package` hand out. Each path is relative, so the tree can be moved.
include(CMakePackageConfigHelpers)

# The program describes itself, so these cannot fall behind its flags.
set(described ${PROJECT_BINARY_DIR}/described)
add_custom_command(OUTPUT ${described}/unplug.1 ${described}/unplug ${described}/_unplug
  COMMAND ${CMAKE_COMMAND} -E make_directory ${described}
  COMMAND unplug describe man > ${described}/unplug.1
  COMMAND unplug describe bash > ${described}/unplug
  COMMAND unplug describe zsh > ${described}/_unplug
  DEPENDS unplug)
list(TRANSFORM UNPLUG_COMPONENTS PREPEND unplug_public_ OUTPUT_VARIABLE libraries)
add_custom_target(libraries DEPENDS ${libraries})
add_custom_target(installed ALL DEPENDS ${described}/unplug.1 ${libraries})
set_target_properties(${libraries} PROPERTIES EXCLUDE_FROM_ALL FALSE)

# The tarball has its libraries in lib/unplug. Unlike a RUNPATH, an RPATH also holds for what they load.
foreach(program IN ITEMS unplug engine_guide engine_fuzzer)
  if(TARGET ${program})
    set_target_properties(${program} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/unplug;$ORIGIN/../../lib/unplug")
    target_link_options(${program} PRIVATE -Wl,--disable-new-dtags)
  endif()
endforeach()

install(TARGETS unplug)
if(TARGET engine_guide)
  add_dependencies(installed engine_guide)
  install(TARGETS engine_guide DESTINATION libexec/unplug)
endif()
install(FILES ${described}/unplug.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${described}/unplug DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${described}/_unplug DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE
  PATTERN build EXCLUDE PATTERN node_modules EXCLUDE PATTERN unplug-out EXCLUDE)
if(UNPLUG_FUZZING_ENGINE)
  install(TARGETS unplug engine_fuzzer DESTINATION libexec/unplug COMPONENT guided EXCLUDE_FROM_ALL)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/unplug)
install(TARGETS ${libraries} EXPORT unplugTargets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT unplugTargets NAMESPACE unplug:: DESTINATION ${package_dir})
configure_package_config_file(cmake/unplugConfig.cmake.in unplugConfig.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(unplugConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/unplugConfig.cmake ${PROJECT_BINARY_DIR}/unplugConfigVersion.cmake
  DESTINATION ${package_dir})

function(unplug_pkg_config pc_name pc_requires pc_libs)
  file(RELATIVE_PATH pc_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
  configure_file(cmake/unplug.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
unplug_pkg_config(unplug "fmt libxxhash" "-lunplug -lrapidcheck -lboost_context")
unplug_pkg_config(unplug-threads unplug "-Wl,--undefined=unplug_threads -lunplug-threads -ldl")
if(UNPLUG_SQLITE)
  unplug_pkg_config(unplug-sqlite "unplug-threads sqlite3" -lunplug-sqlite)
endif()
if(UNPLUG_LEVELDB)
  unplug_pkg_config(unplug-leveldb unplug-threads "-lunplug-leveldb -lleveldb")
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/../packages)
set(CPACK_PACKAGE_CONTACT "The unplug project")
set(CPACK_PACKAGE_VENDOR ${CPACK_PACKAGE_CONTACT})
set(CPACK_PACKAGE_DESCRIPTION "It works out the states that a power loss could leave, and judges each: for
unmodified programs, for PostgreSQL, and as a library for C++ code.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PACKAGE_FILE_NAME unplug-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
# The guided search runs the programs of the sanitizer build.
set(CPACK_INSTALL_CMAKE_PROJECTS
  ${PROJECT_BINARY_DIR} unplug ALL /
  ${PROJECT_BINARY_DIR}/../asan unplug guided /)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/DebianLayout.cmake
  ${PROJECT_SOURCE_DIR}/cmake/BundledLibraries.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost-context-dev, libfmt-dev, librapidcheck-dev, libxxhash-dev")
string(REGEX MATCH "^[0-9]+" clang_version ${CMAKE_CXX_COMPILER_VERSION})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS llvm-${clang_version})
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "criu, libgtest-dev, libleveldb-dev, libsqlite3-dev, postgresql")
include(CPack)

# Gives the tarball each library that its programs load, with its licence. The C library's own stay out,
# since they must match the system's loader.
if(CPACK_GENERATOR STREQUAL TGZ)
  set(top ${CPACK_TEMPORARY_DIRECTORY})
  file(GLOB programs ${top}/bin/* ${top}/libexec/unplug/*)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv)\\.so")
  file(MAKE_DIRECTORY ${top}/lib/unplug ${top}/share/doc/unplug/bundled)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} real)
    file(COPY_FILE ${real} ${top}/lib/unplug/${name})

    execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owners COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "^[^:]+" package ${owners})
    execute_process(COMMAND dpkg-query --show "--showformat=\${source:Package} \${source:Version}" ${package}
      OUTPUT_VARIABLE source COMMAND_ERROR_IS_FATAL ANY)
    file(APPEND ${top}/share/doc/unplug/bundled/sources.txt "${name} is from Debian's source package ${source}\n")
    file(COPY_FILE /usr/share/doc/${package}/copyright ${top}/share/doc/unplug/bundled/${package}.copyright)
  endforeach()
endif()

# The presets build with the clang that this system has, unless they are given a compiler.
if(NOT CMAKE_CXX_COMPILER)
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../scripts/find-clang.sh
    OUTPUT_VARIABLE clang OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(CMAKE_CXX_COMPILER ${clang} CACHE FILEPATH "The C++ compiler")
endif()

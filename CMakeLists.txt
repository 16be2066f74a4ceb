cmake_minimum_required(VERSION 3.25)
project(unplug VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Crash tester: is the data still there after a power loss?")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

option(UNPLUG_WERROR "Treat warnings as errors" OFF)
set(UNPLUG_SANITIZE "" CACHE STRING "Value for -fsanitize=, or empty")

include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/Library.cmake)
# Another project gets the library, and nothing else.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
option(UNPLUG_TESTS "Build the tests and benchmarks" ON)
set(UNPLUG_FUZZING_ENGINE "" CACHE STRING "What the libFuzzer targets link, or empty to leave them out")

include(cmake/Dependencies.cmake)
add_subdirectory(engine)
add_subdirectory(faults/process)
add_subdirectory(faults/in_place)
add_subdirectory(oracle)
add_subdirectory(fuzz)
add_subdirectory(cli)
include(cmake/Install.cmake)

if(UNPLUG_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

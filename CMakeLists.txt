cmake_minimum_required(VERSION 3.25)
project(unplug VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(UNPLUG_TESTS "Build the tests and benchmarks" ON)
option(UNPLUG_WERROR "Treat warnings as errors" OFF)
set(UNPLUG_SANITIZE "" CACHE STRING "Value for -fsanitize=, or empty")

set(UNPLUG_FUZZING_ENGINE "" CACHE STRING "What the libFuzzer targets link, or empty to leave them out")

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(engine)
add_subdirectory(faults)
add_subdirectory(oracle)
add_subdirectory(fuzz)

if(UNPLUG_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

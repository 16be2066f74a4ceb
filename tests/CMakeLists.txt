find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB unit_sources CONFIGURE_DEPENDS engine/*.cc faults/*.cc oracle/*.cc fuzz/*.cc)
add_executable(unit_tests ${unit_sources})
unplug_batch(unit_tests)
target_link_libraries(unit_tests PRIVATE unplug_postgres_target GTest::gmock_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

# Apart from the others, since ThreadSanitizer does not go with fibers.
add_executable(stress_tests stress/threads_test.cc)
target_link_libraries(stress_tests PRIVATE unplug_engine GTest::gtest_main)
add_test(NAME stress.threads COMMAND stress_tests)
set_tests_properties(stress.threads PROPERTIES LABELS stress)

# These see only the headers and the libraries that users get.
add_executable(library_tests library/property_test.cc library/simulation_test.cc
  ../examples/sqlite/sqlite_test.cc ../examples/leveldb/leveldb_test.cc)
target_link_libraries(library_tests PRIVATE unplug_flags unplug::sqlite unplug::leveldb GTest::gmock_main)
target_compile_options(library_tests PRIVATE -iquote${PROJECT_SOURCE_DIR})
target_compile_definitions(library_tests PRIVATE UNPLUG_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
gtest_discover_tests(library_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

# Never built: it tells the linter how to compile the tutorial, which is a project of its own.
add_library(tutorial_sources OBJECT EXCLUDE_FROM_ALL
  ../examples/log_store/log_store_test.cc ../examples/log_store/log_store_fuzzer.cc)
target_link_libraries(tutorial_sources PRIVATE unplug_flags unplug::unplug)

add_executable(kernel_tests kernel/model_test.cc)
target_link_libraries(kernel_tests PRIVATE unplug_process GTest::gmock_main)
add_executable(random_calls kernel/random_calls.cc)
target_link_libraries(random_calls PRIVATE unplug_options)
add_dependencies(kernel_tests random_calls)
target_compile_definitions(kernel_tests PRIVATE UNPLUG_RANDOM_CALLS="$<TARGET_FILE:random_calls>")
gtest_discover_tests(kernel_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS system)

add_executable(faulty_programs support/faulty_programs.cc)
target_link_libraries(faulty_programs PRIVATE unplug_flags)

# Each script gets this build's program, and the release build's.
foreach(label IN ITEMS end_to_end system)
  file(GLOB scripts CONFIGURE_DEPENDS ${label}/*_test.sh)
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    add_test(NAME ${label}.${name}
      COMMAND ${script} $<TARGET_FILE:unplug> ${PROJECT_SOURCE_DIR}/build/release/bin/unplug)
    set_tests_properties(${label}.${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77)
  endforeach()
endforeach()

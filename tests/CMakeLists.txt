find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB unit_sources CONFIGURE_DEPENDS engine/*.cc faults/*.cc oracle/*.cc fuzz/*.cc)
add_executable(unit_tests ${unit_sources})
unplug_batch(unit_tests)
target_link_libraries(unit_tests PRIVATE unplug_postgres_target unplug_in_place unplug_guided unplug_report GTest::gmock_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

# Apart from the others, since ThreadSanitizer does not go with fibers.
add_executable(stress_tests stress/threads_test.cc)
target_link_libraries(stress_tests PRIVATE unplug_engine GTest::gtest_main)
add_test(NAME stress.threads COMMAND stress_tests)
if(UNPLUG_SANITIZE MATCHES thread)
  set_tests_properties(stress.threads PROPERTIES LABELS stress)
else()
  set_tests_properties(stress.threads PROPERTIES LABELS slow)
endif()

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

add_executable(toy_target toy/toy_target.cc)
target_link_libraries(toy_target PRIVATE unplug_commands)

# For unplug to record. Sanitizers would only slow each recording.
foreach(program IN ITEMS async_programs deep_programs faulty_programs random_judge)
  add_executable(${program} support/${program}.cc)
  target_compile_options(${program} PRIVATE -iquote${PROJECT_SOURCE_DIR} -O0 -g
    $<FILTER:$<TARGET_PROPERTY:unplug_flags,INTERFACE_COMPILE_OPTIONS>,EXCLUDE,sanitize>)
endforeach()

add_dependencies(unit_tests random_calls random_judge)
target_compile_definitions(unit_tests PRIVATE UNPLUG_RANDOM_CALLS="$<TARGET_FILE:random_calls>"
  UNPLUG_RANDOM_JUDGE="$<TARGET_FILE:random_judge>")

foreach(program IN ITEMS unit_tests library_tests kernel_tests random_calls toy_target)
  unplug_cold(${program})
endforeach()

# unplug_script(NAME SCRIPT PROGRAM LABEL) tests that build of unplug with the script.
set(release ${PROJECT_SOURCE_DIR}/build/release/bin/unplug)
function(unplug_script name script program label)
  add_test(NAME ${name} COMMAND ${script} ${program} ${release} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77)
endfunction()

# These take long and seldom break, so only `make check-all` runs them.
set(slow guided own clusterfuzzlite differential driver_examples examples exec_examples guides hosts report sqlite_adapter tutorial)
# These need the sanitizers, or are quick with them. The others take several times as long with
# them, so each runs on the release build, and with them under `make check-all`.
set(sanitized case data_directory layers mutation serve shard toy_target)

foreach(label IN ITEMS end_to_end system)
  file(GLOB scripts CONFIGURE_DEPENDS ${label}/*_test.sh)
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    string(REGEX REPLACE "_test$" "" short ${name})
    if(short STREQUAL three_lives)
      unplug_script(${label}.${name} ${script} ${release} slow)
    elseif(short IN_LIST slow)
      unplug_script(${label}.${name} ${script} $<TARGET_FILE:unplug> slow)
    elseif(short IN_LIST sanitized)
      unplug_script(${label}.${name} ${script} $<TARGET_FILE:unplug> ${label})
    else()
      unplug_script(${label}.${name} ${script} ${release} ${label})
      unplug_script(sanitized.${name} ${script} $<TARGET_FILE:unplug> slow)
    endif()
  endforeach()
endforeach()

find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB unit_sources CONFIGURE_DEPENDS engine/*.cc faults/*.cc oracle/*.cc fuzz/*.cc)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE unplug_postgres_target GTest::gmock_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

# Apart from the others, since ThreadSanitizer does not go with fibers.
add_executable(stress_tests stress/threads_test.cc)
target_link_libraries(stress_tests PRIVATE unplug_engine GTest::gtest_main)
add_test(NAME stress.threads COMMAND stress_tests)
set_tests_properties(stress.threads PROPERTIES LABELS stress)

add_executable(kernel_tests kernel/model_test.cc)
target_link_libraries(kernel_tests PRIVATE unplug_process GTest::gtest_main)
gtest_discover_tests(kernel_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS system)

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

unplug_library(unplug_engine_target HOT FOLDERS targets/engine LINKS unplug_core unplug_server unplug_oracle)

unplug_library(unplug_program_target FOLDERS targets/program LINKS unplug_core unplug_process PkgConfig::zstd)

unplug_library(unplug_postgres_target FOLDERS targets/postgres LINKS unplug_engine_target unplug_program_target PkgConfig::pq)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(unplug ${cli_sources})
unplug_batch(unplug)
target_link_libraries(unplug PRIVATE unplug_postgres_target CLI11::CLI11 tomlplusplus::tomlplusplus)
target_compile_definitions(unplug PRIVATE UNPLUG_VERSION="${PROJECT_VERSION}")

file(GLOB fuzzer_sources CONFIGURE_DEPENDS targets/libfuzzer/*_fuzzer.cc)
if(UNPLUG_FUZZING_ENGINE)
  add_custom_target(fuzzers)
  foreach(source IN LISTS fuzzer_sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE unplug_engine_target unplug_properties ${UNPLUG_FUZZING_ENGINE})
    add_dependencies(fuzzers ${name})
  endforeach()
else()
  # Never built: it tells the linter how to compile them.
  add_library(fuzzer_sources OBJECT EXCLUDE_FROM_ALL ${fuzzer_sources})
  target_link_libraries(fuzzer_sources PRIVATE unplug_engine_target)
endif()

find_package(benchmark REQUIRED)

add_custom_target(benchmarks DEPENDS sqlite_property_bench)

# unplug_bench(NAME library...)
function(unplug_bench name)
  add_executable(${name}_bench EXCLUDE_FROM_ALL ${name}_bench.cc)
  target_link_libraries(${name}_bench PRIVATE ${ARGN} benchmark::benchmark)
  add_dependencies(benchmarks ${name}_bench)
endfunction()

unplug_bench(crash_state unplug_engine_target)
unplug_bench(campaign unplug_engine_target)
unplug_bench(extension unplug_engine unplug_process)
unplug_bench(free_space unplug_engine unplug_process)
unplug_bench(physical_log unplug_engine unplug_process)
unplug_bench(redo unplug_engine)
unplug_bench(postgres unplug_postgres_target)
unplug_bench(program unplug_process_target)
target_compile_definitions(program_bench PRIVATE UNPLUG_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

add_executable(sqlite_property_bench sqlite_property_bench.cc)
target_link_libraries(sqlite_property_bench PRIVATE unplug_flags unplug::sqlite)
target_compile_options(sqlite_property_bench PRIVATE -iquote${PROJECT_SOURCE_DIR})

add_executable(sqlite_driver EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/drivers/sqlite/driver.cc)
# Loading its libraries would take a third of each start.
target_link_libraries(sqlite_driver PRIVATE unplug_flags sqlite3 -static)
add_dependencies(benchmarks sqlite_driver)

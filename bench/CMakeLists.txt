find_package(benchmark REQUIRED)

add_executable(crash_state_bench EXCLUDE_FROM_ALL crash_state_bench.cc)
target_link_libraries(crash_state_bench PRIVATE unplug_engine_target benchmark::benchmark)

add_executable(program_bench EXCLUDE_FROM_ALL program_bench.cc)
target_link_libraries(program_bench PRIVATE unplug_program_target benchmark::benchmark)
target_compile_definitions(program_bench PRIVATE UNPLUG_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

add_executable(postgres_bench EXCLUDE_FROM_ALL postgres_bench.cc)
target_link_libraries(postgres_bench PRIVATE unplug_postgres_target benchmark::benchmark)

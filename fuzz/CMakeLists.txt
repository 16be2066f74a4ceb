unplug_library(unplug_core FOLDERS core LINKS unplug_faults rapidcheck nlohmann_json::nlohmann_json)

unplug_library(unplug_engine_target FOLDERS targets/engine LINKS unplug_core unplug_engine unplug_oracle)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(unplug ${cli_sources})
target_link_libraries(unplug PRIVATE unplug_engine_target unplug_sql CLI11::CLI11)
target_compile_definitions(unplug PRIVATE UNPLUG_VERSION="${PROJECT_VERSION}")

include(GNUInstallDirs)
install(TARGETS unplug)

# The commands are libraries, so that a program with another list of targets has them all.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
list(TRANSFORM sources REPLACE ".*/" "")

# These move users' rows, and so are worth optimising.
set(of_engine directory_copy.cc engine_commands.cc engine_directory.cc inspection.cc salvage.cc
  streams.cc)
unplug_library(unplug_engine_commands SOURCES ${of_engine} LINKS unplug_engine_target)
unplug_batch(unplug_engine_commands)
unplug_cold(unplug_engine_commands WHEN_SANITIZED)

list(REMOVE_ITEM sources ${of_engine})
unplug_library(unplug_commands SOURCES ${sources} LINKS unplug_engine_commands
  unplug_driver_target unplug_postgres_target unplug_in_place unplug_guided unplug_report CLI11::CLI11 tomlplusplus::tomlplusplus)
foreach(name IN ITEMS driver.py driver.mjs driver.cc workload.toml bundle/judge.sh bundle/show.sh
    bundle/show-on-kernel.sh bundle/play.py bundle/versions.sh)
  file(READ templates/${name} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS templates/${name})
endforeach()
configure_file(templates.cc.in templates.cc @ONLY)
target_sources(unplug_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/templates.cc)
unplug_batch(unplug_commands)
set_target_properties(unplug_commands PROPERTIES UNITY_BUILD_BATCH_SIZE 32)
unplug_cold(unplug_commands)
target_compile_definitions(unplug_commands PRIVATE UNPLUG_VERSION="${PROJECT_VERSION}")

# Never built: it tells the linter how to compile the template.
add_library(template_sources OBJECT EXCLUDE_FROM_ALL templates/driver.cc)
target_link_libraries(template_sources PRIVATE unplug_flags)

add_executable(unplug main.cc)
target_link_libraries(unplug PRIVATE unplug_commands)

# unplug::unplug and its optional components, and the layers that they are made of.
find_package(Boost 1.74 REQUIRED COMPONENTS context)
find_package(rapidcheck REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(UNPLUG_UTFCPP utf8.h REQUIRED)
find_library(UNPLUG_XXHASH xxhash REQUIRED)
find_library(UNPLUG_SQLITE sqlite3)
find_library(UNPLUG_LEVELDB leveldb)

unplug_library(unplug_faults HOT DIRECTORIES faults/model faults/sim LINKS Boost::context ${UNPLUG_XXHASH})
unplug_library(unplug_system DIRECTORIES faults/system LINKS unplug_faults)

foreach(kind IN ITEMS css js)
  file(READ fuzz/report/report.${kind} report_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fuzz/report/report.${kind})
endforeach()
configure_file(fuzz/report/assets.cc.in report_assets.cc @ONLY)
unplug_library(unplug_core DIRECTORIES fuzz/case fuzz/search
  COLD added_syncs case_store chain_shrinker confirmation debugger evidence finding_builder later_runs
    options ranked_campaign ranked_step replay run_shrinker saved_finding schedules stored_files
    suggestion timeline user_input
  LINKS unplug_system rapidcheck nlohmann_json::nlohmann_json)
unplug_library(unplug_report DIRECTORIES fuzz/report SOURCES ${PROJECT_BINARY_DIR}/report_assets.cc
  LINKS unplug_core)
unplug_cold(unplug_report)

unplug_library(unplug_guided DIRECTORIES fuzz/libfuzzer LINKS unplug_core)
unplug_library(unplug_properties DIRECTORIES fuzz/targets/property LINKS unplug_guided unplug_report)

# unplug_component(NAME FILE LAYERS layer... LINKS library...) makes unplug::NAME out of the layers'
# objects, as libFILE.a.
function(unplug_component name file)
  cmake_parse_arguments(ARG "" "" "LAYERS;LINKS" ${ARGN})
  list(TRANSFORM ARG_LAYERS REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(unplug_public_${name} STATIC EXCLUDE_FROM_ALL ${objects})
  add_library(unplug::${name} ALIAS unplug_public_${name})
  set_target_properties(unplug_public_${name} PROPERTIES
    EXPORT_NAME ${name} OUTPUT_NAME ${file} LINKER_LANGUAGE CXX)
  target_link_libraries(unplug_public_${name} INTERFACE ${ARG_LINKS})
  set(UNPLUG_COMPONENTS ${UNPLUG_COMPONENTS} ${name} PARENT_SCOPE)
endfunction()

unplug_component(unplug unplug LAYERS unplug_faults unplug_system unplug_core unplug_core_cold unplug_report unplug_guided
    unplug_properties
  LINKS rapidcheck fmt::fmt Boost::context xxhash)
target_compile_features(unplug_public_unplug INTERFACE cxx_std_20)
target_include_directories(unplug_public_unplug INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

unplug_library(unplug_threads_layer
  SOURCES fuzz/targets/property/adapters/threads.cc fuzz/targets/property/adapters/thread_identity.cc fuzz/targets/property/adapters/kernel_waits.cc
  LINKS unplug_properties)
unplug_component(threads unplug-threads LAYERS unplug_threads_layer LINKS unplug::unplug ${CMAKE_DL_LIBS})
target_link_options(unplug_public_threads INTERFACE LINKER:--undefined=unplug_threads)

if(UNPLUG_SQLITE)
  unplug_library(unplug_sqlite_layer SOURCES fuzz/targets/property/adapters/sqlite.cc fuzz/targets/property/adapters/sqlite_file.cc)
  unplug_component(sqlite unplug-sqlite LAYERS unplug_sqlite_layer LINKS unplug::threads sqlite3)
endif()
if(UNPLUG_LEVELDB)
  unplug_library(unplug_leveldb_layer SOURCES fuzz/targets/property/adapters/leveldb.cc)
  unplug_component(leveldb unplug-leveldb LAYERS unplug_leveldb_layer LINKS unplug::threads leveldb)
endif()

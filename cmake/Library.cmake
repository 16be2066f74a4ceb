# unplug::unplug and its optional components, and the layers that they are made of.
find_package(Boost 1.74 REQUIRED COMPONENTS context)
find_package(rapidcheck REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(UNPLUG_XXHASH xxhash REQUIRED)
find_library(UNPLUG_SQLITE sqlite3)
find_library(UNPLUG_LEVELDB leveldb)

unplug_library(unplug_faults HOT FOLDERS faults LINKS Boost::context ${UNPLUG_XXHASH})

foreach(kind IN ITEMS css js)
  file(READ fuzz/core/report/report.${kind} report_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fuzz/core/report/report.${kind})
endforeach()
configure_file(fuzz/core/report/assets.cc.in report_assets.cc @ONLY)
unplug_library(unplug_core FOLDERS fuzz/core fuzz/core/report
  SOURCES ${PROJECT_BINARY_DIR}/report_assets.cc
  LINKS unplug_faults rapidcheck nlohmann_json::nlohmann_json)

unplug_library(unplug_properties FOLDERS fuzz/library LINKS unplug_core)

# Users get the headers in unplug/ and all that those include, together under <unplug/...>.
set(UNPLUG_INCLUDE ${PROJECT_BINARY_DIR}/include)
file(GLOB pending RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS unplug/*.h)
set(copied "")
while(pending)
  list(POP_FRONT pending header)
  if(header IN_LIST copied)
    continue()
  endif()
  list(APPEND copied ${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(REGEX MATCHALL "#include \"[^\"]+" included "${text}")
  list(TRANSFORM included REPLACE "#include \"" "")
  list(APPEND pending ${included})
  string(REGEX REPLACE "#include \"(unplug/)?([^\"]+)\"" "#include <unplug/\\2>" text "${text}")
  string(REGEX REPLACE "^unplug/" "" header ${header})
  file(CONFIGURE OUTPUT ${UNPLUG_INCLUDE}/unplug/${header} CONTENT "@text@" @ONLY)
endwhile()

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

unplug_component(unplug unplug LAYERS unplug_faults unplug_core unplug_properties
  LINKS rapidcheck fmt::fmt Boost::context xxhash)
target_compile_features(unplug_public_unplug INTERFACE cxx_std_20)
target_include_directories(unplug_public_unplug INTERFACE
  $<BUILD_INTERFACE:${UNPLUG_INCLUDE}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

unplug_library(unplug_threads_layer
  SOURCES fuzz/adapters/threads.cc fuzz/adapters/thread_identity.cc fuzz/adapters/kernel_waits.cc
  LINKS unplug_properties)
unplug_component(threads unplug-threads LAYERS unplug_threads_layer LINKS unplug::unplug ${CMAKE_DL_LIBS})
target_link_options(unplug_public_threads INTERFACE LINKER:--undefined=unplug_threads)

if(UNPLUG_SQLITE)
  unplug_library(unplug_sqlite_layer SOURCES fuzz/adapters/sqlite.cc fuzz/adapters/sqlite_file.cc)
  unplug_component(sqlite unplug-sqlite LAYERS unplug_sqlite_layer LINKS unplug::threads sqlite3)
endif()
if(UNPLUG_LEVELDB)
  unplug_library(unplug_leveldb_layer SOURCES fuzz/adapters/leveldb.cc)
  unplug_component(leveldb unplug-leveldb LAYERS unplug_leveldb_layer LINKS unplug::threads leveldb)
endif()

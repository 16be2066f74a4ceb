# Another version of a compiler has other warnings, which must not stop a user's build.
if(NOT "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^(Clang 19|GNU 12)\\.")
  set(UNPLUG_WERROR OFF)
endif()

# The flags that all of our own targets share. None reaches a user's target.
add_library(unplug_flags INTERFACE)
target_compile_options(unplug_flags INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  $<$<BOOL:${UNPLUG_WERROR}>:-Werror>
  # Assertion messages name files the same way in every checkout.
  -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
# The search would be far slower in a project that has given no thought to optimisation.
if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  target_compile_options(unplug_flags INTERFACE $<$<CONFIG:>:-O1>)
endif()
if(UNPLUG_SANITIZE)
  target_compile_options(unplug_flags INTERFACE
    -fsanitize=${UNPLUG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_definitions(unplug_flags INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(unplug_flags INTERFACE -fsanitize=${UNPLUG_SANITIZE})
endif()

find_package(fmt REQUIRED)
add_library(unplug_options INTERFACE)
target_include_directories(unplug_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(unplug_options INTERFACE unplug_flags fmt::fmt)

# Compiles a target's sources several to a translation unit. Most of a small file's time goes into
# the standard headers and their templates, which a batch pays for once. So the names in unnamed
# namespaces must be unique within a target.
function(unplug_batch name)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  # g++ takes each source of a batch for a header, which may have no unnamed namespace.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# For code in which no search spends its time, so that optimising it would only slow the build. With
# WHEN_SANITIZED, that holds only for the build whose speed is not measured.
function(unplug_cold name)
  cmake_parse_arguments(ARG "WHEN_SANITIZED" "" "" ${ARGN})
  if(UNPLUG_SANITIZE MATCHES address)
    target_compile_options(${name} PRIVATE -O0 -fno-sanitize=fuzzer-no-link)
  elseif(NOT ARG_WHEN_SANITIZED)
    target_compile_options(${name} PRIVATE -O0)
    set_target_properties(${name} PROPERTIES INTERFACE_LINK_OPTIONS "")
  endif()
endfunction()

# unplug_library(NAME [HOT] DIRECTORIES directory... [SOURCES file...] [COLD stem...] [LINKS library...])
# builds every source in the directories. The search spends its time in the HOT libraries. The COLD
# sources, which do nothing for each crash state, make a library NAME_cold beside it.
function(unplug_library name)
  cmake_parse_arguments(ARG "HOT" "" "DIRECTORIES;SOURCES;COLD;LINKS" ${ARGN})
  foreach(directory IN LISTS ARG_DIRECTORIES)
    file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cc)
    list(APPEND ARG_SOURCES ${sources})
  endforeach()
  if(ARG_COLD)
    list(JOIN ARG_COLD "|" stems)
    set(cold_sources ${ARG_SOURCES})
    list(FILTER cold_sources INCLUDE REGEX "/(${stems})\\.cc$")
    list(REMOVE_ITEM ARG_SOURCES ${cold_sources})
    unplug_library(${name}_cold SOURCES ${cold_sources} LINKS ${name})
    unplug_batch(${name}_cold)
    set_target_properties(${name}_cold PROPERTIES UNITY_BUILD_BATCH_SIZE 32)
    unplug_cold(${name}_cold)
    list(APPEND ARG_LINKS ${name}_cold)
  endif()
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC unplug_options ${ARG_LINKS})
  if(ARG_HOT OR NOT UNPLUG_SANITIZE)
    # The linker keeps the first copy of each inline function, which must not be a cold library's.
    # Options come before all objects and libraries. A program names in UNPLUG_REPLACES a library
    # whose sources it compiles for itself.
    set(whole -Wl,--push-state,--whole-archive,$<TARGET_FILE:${name}>,--pop-state)
    target_link_options(${name} INTERFACE
      $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:UNPLUG_REPLACES>,${name}>>:${whole}>)
  endif()
  if(ARG_COLD)
    # The two call each other, and not every linker goes back to an earlier library.
    set_target_properties(${name} PROPERTIES LINK_INTERFACE_MULTIPLICITY 4)
  endif()
  if(ARG_DIRECTORIES)
    unplug_batch(${name})
  endif()
  if(ARG_HOT AND UNPLUG_SANITIZE MATCHES address)
    target_compile_options(${name} PRIVATE -O2)
  endif()
endfunction()

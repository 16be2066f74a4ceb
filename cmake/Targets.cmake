# The flags that all of our own targets share.
add_library(unplug_options INTERFACE)
target_include_directories(unplug_options INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(unplug_options INTERFACE fmt::fmt)
target_compile_options(unplug_options INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  $<$<BOOL:${UNPLUG_WERROR}>:-Werror>
  # Assertion messages name files the same way in every checkout.
  -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(UNPLUG_SANITIZE)
  target_compile_options(unplug_options INTERFACE
    -fsanitize=${UNPLUG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_definitions(unplug_options INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(unplug_options INTERFACE -fsanitize=${UNPLUG_SANITIZE})
endif()

# unplug_library(NAME FOLDERS folder... [LINKS library...]) builds every source in the folders.
function(unplug_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;LINKS" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND /*.cc)
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC unplug_options ${ARG_LINKS})
endfunction()

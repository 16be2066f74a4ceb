# Moves the staged files to where Debian looks for them.
if(CPACK_GENERATOR STREQUAL DEB)
  set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  file(COPY_FILE ${share}/doc/unplug/LICENSE ${share}/doc/unplug/copyright)
endif()

# What `cmake --install` and the wheel hold. A wheel's scripts go onto PATH as they are, so no Python starts.
if(SKBUILD)
  set(programs ${SKBUILD_SCRIPTS_DIR})
  set(shared ${SKBUILD_DATA_DIR}/share)
else()
  set(programs bin)
  set(shared share)
  install(FILES LICENSE NOTICE DESTINATION share/doc/anyprof)
endif()
install(TARGETS anyprof DESTINATION ${programs})

# The program prints these files itself.
function(install_printed path)
  string(JOIN " " arguments ${ARGN})
  string(JOIN " " runner ${CMAKE_CROSSCOMPILING_EMULATOR})
  set(file ${PROJECT_BINARY_DIR}/share/${path})
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  install(CODE "execute_process(COMMAND ${runner} \"$<TARGET_FILE:anyprof>\" ${arguments}
                                OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${shared}/${folder})
endfunction()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  install_printed(man/man1/anyprof.1 manual)
  install_printed(bash-completion/completions/anyprof completion bash)
  install_printed(zsh/site-functions/_anyprof completion zsh)
  install_printed(fish/vendor_completions.d/anyprof.fish completion fish)
endif()

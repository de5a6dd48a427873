# One program, `fuzz`. With libFuzzer it searches for bad inputs; without, it runs the files that it is given.
add_executable(fuzz targets.c profiles.c messages.c codecs.c heap_mapping.c)
target_link_libraries(fuzz PRIVATE core)

if(ANYPROF_SANITIZE MATCHES fuzzer)
  target_sources(fuzz PRIVATE mutate.c)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz PRIVATE replay.c)
endif()

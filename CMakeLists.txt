cmake_minimum_required(VERSION 3.20)
project(anyprof VERSION 0.1.0 LANGUAGES C CXX)

set(ANYPROF_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(ANYPROF_PORTABLE "Use only portable system calls, as on macOS" OFF)
option(ANYPROF_UNIT_TESTS "Build the unit tests" OFF)
option(ANYPROF_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Fused multiply-add would round differently from one processor to the next.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -ffp-contract=off -fno-math-errno)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)
if(ANYPROF_WERROR)
  add_compile_options(-Werror)
endif()

if(ANYPROF_SANITIZE)
  add_compile_options(-fsanitize=${ANYPROF_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1)
  # Clang counts the end of an empty vector, NULL + 0, as an overflow.
  add_compile_options($<$<C_COMPILER_ID:Clang,AppleClang>:-fno-sanitize=pointer-overflow>)
  add_link_options(-fsanitize=${ANYPROF_SANITIZE})
  add_compile_definitions(ANYPROF_SANITIZE)
elseif(CMAKE_BUILD_TYPE STREQUAL "Release")
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

# Static libraries come first, so that the binary needs only libc and libm.
list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES .a)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
foreach(library pcre2-8 zstd brotlidec brotlicommon deflate event_extra event_pthreads event_core nghttp2)
  find_library(LIBRARY_${library} ${library} REQUIRED)
  list(APPEND libraries ${LIBRARY_${library}})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cc)
list(FILTER sources EXCLUDE REGEX "/app/cli/main\\.c$")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT ANYPROF_PORTABLE)
  list(FILTER sources EXCLUDE REGEX "_portable\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "_linux\\.c$")
endif()

# The index trusts only what the same sources wrote.
file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS src/*)
add_custom_command(OUTPUT build_id.c DEPENDS ${all_sources} cmake/build_id.cmake
  COMMAND ${CMAKE_COMMAND} -DSOURCES=${PROJECT_SOURCE_DIR}/src -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake)

include(cmake/viewer.cmake)

add_library(core STATIC ${sources} build_id.c viewer_files.c)
target_include_directories(core PUBLIC src)
target_include_directories(core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(core PUBLIC _GNU_SOURCE _DARWIN_C_SOURCE ANYPROF_VERSION="${PROJECT_VERSION}")
target_link_libraries(core PUBLIC SQLite::SQLite3 ZLIB::ZLIB Iconv::Iconv ${libraries} Threads::Threads m ${CMAKE_DL_LIBS})

add_executable(anyprof src/app/cli/main.c)
target_link_libraries(anyprof PRIVATE core)
if(NOT APPLE AND NOT ANYPROF_SANITIZE)
  target_link_options(anyprof PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,--as-needed)
endif()
include(cmake/install.cmake)

if(ANYPROF_UNIT_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()

if(ANYPROF_SANITIZE MATCHES address)
  add_subdirectory(fuzz)
endif()

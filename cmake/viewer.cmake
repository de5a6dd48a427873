# Makes viewer_files.c, which holds ui/ bundled and compressed. Packages are installed in the build folder, and only
# when the lock file changes.
find_program(NPM npm REQUIRED)
find_program(NODE node REQUIRED)

set(ui ${PROJECT_SOURCE_DIR}/ui)
set(ui_build ${PROJECT_BINARY_DIR}/ui)
file(MAKE_DIRECTORY ${ui_build})
file(GLOB_RECURSE ui_sources CONFIGURE_DEPENDS ${ui}/src/*)

add_custom_command(OUTPUT ${ui_build}/installed DEPENDS ${ui}/package-lock.json WORKING_DIRECTORY ${ui_build}
  COMMAND ${CMAKE_COMMAND} -E copy ${ui}/package.json ${ui}/package-lock.json ${ui}/.npmrc .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch installed)

add_custom_command(OUTPUT viewer_files.c DEPENDS ${ui_build}/installed ${ui}/build.ts ${ui}/tsconfig.json ${ui_sources}
  WORKING_DIRECTORY ${ui_build}
  COMMAND node_modules/.bin/esbuild ${ui}/build.ts --outfile=build.mjs --log-level=error
  COMMAND ${NODE} build.mjs ${ui}/src ${PROJECT_BINARY_DIR}/viewer_files.c)

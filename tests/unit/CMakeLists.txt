# Jansson must be shared, because some of its names are also ours.
list(REMOVE_ITEM CMAKE_FIND_LIBRARY_SUFFIXES .a)
find_library(CMOCKA cmocka REQUIRED)
find_library(JANSSON jansson REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE core ${CMOCKA} ${JANSSON})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

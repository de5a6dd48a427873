# Writes build_id.c, which holds a hash of every file under SOURCES.
file(GLOB_RECURSE files ${SOURCES}/*)
foreach(path ${files})
  file(MD5 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(MD5 id "${hashes}")
file(WRITE build_id.c "const char anyprof_build_id[] = \"${id}\";\n")

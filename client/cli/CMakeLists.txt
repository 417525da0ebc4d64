vkmill_dependency(libcsv HEADER csv.h PACKAGE libcsv-dev LIBRARIES csv)
vkmill_dependency(json-c HEADER json-c/json.h PACKAGE libjson-c-dev LIBRARIES json-c)

# The readers and writers of files need no daemon, so tests and examples link them alone.
file(GLOB_RECURSE file_sources CONFIGURE_DEPENDS files/*.c)
add_library(vkmill-files STATIC ${file_sources})
target_link_libraries(vkmill-files PUBLIC vkmill-proto PRIVATE Deps::libcsv)

file(GLOB sources CONFIGURE_DEPENDS *.c admin/*.c chains/*.c job/*.c usage/*.c)
add_executable(vkmill-cli ${sources})
set_target_properties(vkmill-cli PROPERTIES OUTPUT_NAME vkmill)
target_link_libraries(vkmill-cli PRIVATE vkmill-files vkmill-launch Deps::json-c)
vkmill_installed(vkmill-cli)
install(TARGETS vkmill-cli RUNTIME COMPONENT cli)

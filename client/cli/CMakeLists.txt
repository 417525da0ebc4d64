vkmill_dependency(libcsv HEADER csv.h PACKAGE libcsv-dev LIBRARIES csv)
vkmill_dependency(json-c HEADER json-c/json.h PACKAGE libjson-c-dev LIBRARIES json-c)

# The readers and writers need no daemon, so the unit tests link them alone.
file(GLOB file_sources CONFIGURE_DEPENDS files/*.c)
add_library(vkmill-files STATIC ${file_sources})
target_link_libraries(vkmill-files PUBLIC vkmill-proto PRIVATE Deps::libcsv)

add_executable(vkmill-cli admin.c arguments.c checks.c complete.c doctor/access.c doctor/doctor.c
               doctor/machine.c help.c job.c main.c missing.c operand.c options.c overflow.c
               overwrite.c parser.c report.c roles.c session.c status.c store.c values.c vkmilld.c)
set_target_properties(vkmill-cli PROPERTIES OUTPUT_NAME vkmill)
target_link_libraries(vkmill-cli PRIVATE vkmill-files vkmill-launch Deps::json-c)
vkmill_installed(vkmill-cli)
install(TARGETS vkmill-cli RUNTIME COMPONENT cli)

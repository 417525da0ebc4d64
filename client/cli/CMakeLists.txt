find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
pkg_check_modules(json REQUIRED IMPORTED_TARGET json-c)

# The readers and writers need no daemon, so the unit tests link them alone.
file(GLOB file_sources CONFIGURE_DEPENDS files/*.c)
add_library(vkmill-files STATIC ${file_sources})
target_include_directories(vkmill-files PRIVATE ${CSV_INCLUDE_DIR})
target_link_libraries(vkmill-files PUBLIC vkmill-proto PRIVATE ${CSV_LIBRARY})

add_executable(vkmill-cli admin.c arguments.c checks.c complete.c doctor/access.c doctor/doctor.c
               doctor/machine.c help.c job.c main.c operand.c options.c report.c roles.c
               session.c status.c store.c values.c vkmilld.c)
set_target_properties(vkmill-cli PROPERTIES OUTPUT_NAME vkmill)
target_link_libraries(vkmill-cli PRIVATE vkmill-files vkmill-launch PkgConfig::json)
install(TARGETS vkmill-cli RUNTIME COMPONENT cli)

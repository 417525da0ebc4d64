pkg_check_modules(vulkan REQUIRED IMPORTED_TARGET vulkan)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(service REQUIRED IMPORTED_TARGET libsystemd libmicrohttpd inih)

# Everything below the transports, as a library for the unit tests.
file(GLOB core_sources CONFIGURE_DEPENDS core/*.c gpu/*.c)
add_library(vkmill-core STATIC ${core_sources} directory.c log.c)
target_link_libraries(vkmill-core PUBLIC vkmill-ops vkmill-proto PkgConfig::libuv
                      PRIVATE PkgConfig::vulkan)

# The tests link these into a second daemon, whose calls they can make fail.
file(GLOB transport_sources CONFIGURE_DEPENDS transport/*.c)
add_library(vkmill-daemon OBJECT config.c main.c option_values.c options.c restart.c serve.c
            service.c ${transport_sources})
target_link_libraries(vkmill-daemon PUBLIC vkmill-core Deps::nng PkgConfig::service)

add_executable(vkmilld)
target_link_libraries(vkmilld PRIVATE vkmill-daemon)
install(TARGETS vkmilld RUNTIME)

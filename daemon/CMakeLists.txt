vkmill_dependency(libuv HEADER uv.h PACKAGE libuv1-dev LIBRARIES uv)
vkmill_dependency(inih HEADER ini.h PACKAGE libinih-dev LIBRARIES inih)
# The daemon loads these three when it needs them: see library.h.
vkmill_dependency(Vulkan HEADER vulkan/vulkan.h PACKAGE libvulkan-dev)
vkmill_dependency(libsystemd HEADER systemd/sd-daemon.h PACKAGE libsystemd-dev)
vkmill_dependency(libmicrohttpd HEADER microhttpd.h PACKAGE libmicrohttpd-dev)

# Everything below the transports, as a library for the unit tests.
file(GLOB core_sources CONFIGURE_DEPENDS core/*.c gpu/*.c memory/*.c)
add_library(vkmill-core STATIC ${core_sources} directory.c heap.c library.c limits.c log.c)
target_link_libraries(vkmill-core PUBLIC vkmill-ops vkmill-proto Deps::libuv
                      PRIVATE Deps::Vulkan)

# The tests link these into a second daemon, whose calls they can make fail.
file(GLOB transport_sources CONFIGURE_DEPENDS transport/*.c)
add_library(vkmill-daemon OBJECT config.c detach.c main.c option_values.c options.c restart.c serve.c
            service.c ${transport_sources})
target_link_libraries(vkmill-daemon PUBLIC vkmill-core Deps::nng Deps::inih Deps::libsystemd
                      Deps::libmicrohttpd)

add_executable(vkmilld)
target_link_libraries(vkmilld PRIVATE vkmill-daemon)
vkmill_installed(vkmilld)
install(TARGETS vkmilld RUNTIME)

# One thread bounds the rate of small jobs, and link-time optimisation inlines its many short calls.
# The objects keep their ordinary code as well, for the tests that wrap functions at link time.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_BUILD_TYPE MATCHES "^Rel")
  foreach(target vkmill-ops vkmill-core vkmill-daemon)
    target_compile_options(${target} PRIVATE -flto -ffat-lto-objects)
  endforeach()
  target_link_options(vkmilld PRIVATE -flto=auto)
endif()

vkmill_dependency(libuv HEADER uv.h PACKAGE libuv1-dev LIBRARIES uv)
vkmill_dependency(inih HEADER ini.h PACKAGE libinih-dev LIBRARIES inih)
# The daemon loads these three when it needs them: see library.h.
vkmill_dependency(Vulkan HEADER vulkan/vulkan.h PACKAGE libvulkan-dev)
vkmill_dependency(libsystemd HEADER systemd/sd-daemon.h PACKAGE libsystemd-dev)
vkmill_dependency(libmicrohttpd HEADER microhttpd.h PACKAGE libmicrohttpd-dev)

# The tests link the daemon's code as this library, which has all of it but main().
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/daemon/(ops/.*|main[.]c)$")
add_library(vkmill-daemon STATIC ${sources})
target_link_libraries(vkmill-daemon PUBLIC vkmill-ops vkmill-proto Deps::libuv Deps::Vulkan Deps::nng
                      Deps::inih Deps::libsystemd Deps::libmicrohttpd)
add_library(vkmill-daemon-main OBJECT main.c)
target_link_libraries(vkmill-daemon-main PUBLIC vkmill-daemon)

add_executable(vkmilld)
target_link_libraries(vkmilld PRIVATE vkmill-daemon-main)
vkmill_installed(vkmilld)
install(TARGETS vkmilld RUNTIME)
vkmill_optimise_at_link(vkmill-daemon vkmilld)

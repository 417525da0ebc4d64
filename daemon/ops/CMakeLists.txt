file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(vkmill-ops STATIC ${sources})
target_link_libraries(vkmill-ops PUBLIC vkmill-proto vkmill-shaders)

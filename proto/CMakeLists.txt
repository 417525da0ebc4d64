include(${PROJECT_SOURCE_DIR}/cmake/Operations.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(vkmill-proto STATIC ${sources})
target_include_directories(vkmill-proto PUBLIC ${PROJECT_SOURCE_DIR}
                           ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(vkmill-proto PUBLIC Deps::msgpack m)
vkmill_optimise_at_link(vkmill-proto)

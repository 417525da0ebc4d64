file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(vkmill-proto STATIC ${sources})
target_include_directories(vkmill-proto PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(vkmill-proto PUBLIC Deps::msgpack m)

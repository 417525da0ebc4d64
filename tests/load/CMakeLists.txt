# The client that soak.py runs. Its checks must cost little, in any kind of build.
file(GLOB sources CONFIGURE_DEPENDS client/*.c)
add_executable(vkmill-soak-client ${sources})
target_include_directories(vkmill-soak-client PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(vkmill-soak-client PRIVATE vkmill::vkmill m)
set_source_files_properties(client/answers.c PROPERTIES COMPILE_OPTIONS -O3)

# What each operation is and what its right answer is, for the conformance suite and the benchmark.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(vkmill-model STATIC ${sources})
# Of vkmill-proto it uses only `struct error`.
target_link_libraries(vkmill-model PUBLIC vkmill::vkmill vkmill-proto Threads::Threads m)

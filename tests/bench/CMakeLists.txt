# The part that needs only buffers, which its test replaces.
add_library(bench-keys STATIC cases.c check_keys.c chunks.c key_data.c names.c regions.c
            segments.c selection.c)
target_include_directories(bench-keys PUBLIC
                           $<TARGET_PROPERTY:vkmill,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(bench-keys PUBLIC vkmill-proto Threads::Threads m)
vkmill_unit_test(check_keys bench-keys)

add_executable(vkmill-bench check.c data.c main.c measure.c report.c shapes.c step.c suite.c)
target_link_libraries(vkmill-bench PRIVATE bench-keys vkmill::vkmill)

add_executable(vkmill-bench-echo echo.c)
target_link_libraries(vkmill-bench-echo PRIVATE Deps::nng)

add_executable(vkmill-bench-idle idle.c)
target_link_libraries(vkmill-bench-idle PRIVATE vkmill::vkmill)

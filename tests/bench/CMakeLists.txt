add_executable(vkmill-bench cases.c check.c data.c main.c measure.c report.c suite.c)
target_link_libraries(vkmill-bench PRIVATE vkmill::vkmill vkmill-proto)

add_executable(vkmill-bench-echo echo.c)
target_link_libraries(vkmill-bench-echo PRIVATE Deps::nng)

add_executable(vkmill-bench-idle idle.c)
target_link_libraries(vkmill-bench-idle PRIVATE vkmill::vkmill)

# A case's description, inputs and checks. Their test puts plain memory in place of the buffers.
file(GLOB case_sources CONFIGURE_DEPENDS cases/*.c)
add_library(bench-cases STATIC ${case_sources})
target_link_libraries(bench-cases PUBLIC vkmill-model)
vkmill_unit_test(bench_checks bench-cases)

file(GLOB runner_sources CONFIGURE_DEPENDS runner/*.c)
add_executable(vkmill-bench ${runner_sources})
target_link_libraries(vkmill-bench PRIVATE bench-cases)

add_executable(vkmill-bench-echo echo.c)
target_link_libraries(vkmill-bench-echo PRIVATE Deps::nng)

add_executable(vkmill-bench-idle idle.c)
target_link_libraries(vkmill-bench-idle PRIVATE vkmill::vkmill)

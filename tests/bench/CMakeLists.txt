add_executable(vkmill-bench cases.c check.c data.c main.c measure.c report.c suite.c)
target_link_libraries(vkmill-bench PRIVATE vkmill::vkmill vkmill-proto)

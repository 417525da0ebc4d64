add_library(released-api OBJECT api.c)
target_link_libraries(released-api PRIVATE vkmill::vkmill)

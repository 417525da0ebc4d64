# Compiling api.c is the test: it fails if the header has changed anything that was released.
add_library(released-api OBJECT api.c)
target_link_libraries(released-api PRIVATE vkmill::vkmill)

add_library(vkmill-launch STATIC EXCLUDE_FROM_ALL launch.c)
target_link_libraries(vkmill-launch PUBLIC vkmill-client)

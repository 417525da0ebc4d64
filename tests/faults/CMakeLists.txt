set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_executable(vkmill-crowd crowd.c)
target_link_libraries(vkmill-crowd PRIVATE vkmill::vkmill)

add_executable(vkmilld-faulty injector.c)
target_link_libraries(vkmilld-faulty PRIVATE vkmill-daemon)
if(VKMILL_SANITIZE STREQUAL address)
  target_sources(vkmilld-faulty PRIVATE ../conformance/plain_new.c)
endif()
# Each function that injector.c names at the start of a line.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS injector.c)
file(STRINGS injector.c wrappers REGEX "^(HOST|CREATE|VULKAN|DECLARE)\\(")
foreach(wrapper IN LISTS wrappers)
  string(REGEX MATCH "^(HOST\\([^,]+, |[A-Z]+\\()([A-Za-z0-9_]+)" _ "${wrapper}")
  target_link_options(vkmilld-faulty PRIVATE LINKER:--wrap=${CMAKE_MATCH_2})
endforeach()

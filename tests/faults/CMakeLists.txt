set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_executable(vkmill-crowd crowd.c)
target_link_libraries(vkmill-crowd PRIVATE vkmill::vkmill)

add_executable(vkmilld-faulty injector.c)
if(VKMILL_SANITIZE STREQUAL address)
  target_sources(vkmilld-faulty PRIVATE ../support/plain_new.c)
endif()
# The linker wraps each function that injector.c names in this way at the start of a line.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS injector.c)
file(STRINGS injector.c wrappers REGEX "^(HOST|DECLARE)\\(")
foreach(wrapper IN LISTS wrappers)
  string(REGEX MATCH "^(HOST\\([^,]+, |DECLARE\\()([A-Za-z0-9_]+)" _ "${wrapper}")
  target_link_options(vkmilld-faulty PRIVATE LINKER:--wrap=${CMAKE_MATCH_2})
  list(APPEND unwrapped --redefine-sym=${CMAKE_MATCH_2}=__real_${CMAKE_MATCH_2})
endforeach()

# It would wrap a static nng's own allocations too, so this daemon links a copy that bypasses that.
if(nng_library MATCHES "\\.a$")
  list(FILTER unwrapped EXCLUDE REGEX =nng_)
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/libnng.a)
  add_custom_command(OUTPUT ${copy} COMMAND ${CMAKE_OBJCOPY} ${unwrapped} ${nng_library} ${copy}
                     DEPENDS ${nng_library} VERBATIM)
  target_sources(vkmilld-faulty PRIVATE ${copy})
  target_link_libraries(vkmilld-faulty PRIVATE ${copy})
endif()
target_link_libraries(vkmilld-faulty PRIVATE vkmill-daemon Deps::Vulkan)

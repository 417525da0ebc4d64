# A crowd of clients, and a second daemon whose calls a test can make fail.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_executable(vkmill-crowd crowd.c)
target_link_libraries(vkmill-crowd PRIVATE vkmill::vkmill)

add_executable(vkmilld-faulty injector.c polling_faults.c)
target_link_libraries(vkmilld-faulty PRIVATE vkmill-daemon-main vkmill-daemon)
# The linker wraps each function that those files name in HOST() or DECLARE() at a line's start.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS injector.c polling_faults.c)
file(STRINGS injector.c wrappers REGEX "^(HOST|DECLARE)\\(")
file(STRINGS polling_faults.c polling_wrappers REGEX "^DECLARE\\(")
foreach(wrapper IN LISTS wrappers polling_wrappers)
  string(REGEX MATCH "^(HOST\\([^,]+, |DECLARE\\()([A-Za-z0-9_]+)" _ "${wrapper}")
  target_link_options(vkmilld-faulty PRIVATE LINKER:--wrap=${CMAKE_MATCH_2})
  list(APPEND unwrapped --redefine-sym=${CMAKE_MATCH_2}=__real_${CMAKE_MATCH_2})
endforeach()

# The linker would also wrap a static nng's own allocations. So this daemon links a copy of nng
# that calls the real functions.
if(nng_library MATCHES "\\.a$")
  list(FILTER unwrapped EXCLUDE REGEX =nng_)
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/libnng.a)
  add_custom_command(OUTPUT ${copy} COMMAND ${CMAKE_OBJCOPY} ${unwrapped} ${nng_library} ${copy}
                     DEPENDS ${nng_library} VERBATIM)
  target_sources(vkmilld-faulty PRIVATE ${copy})
  target_link_libraries(vkmilld-faulty PRIVATE ${copy})
endif()

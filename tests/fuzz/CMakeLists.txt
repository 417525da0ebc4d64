if(NOT VKMILL_FUZZ)
  # Only so that the linter has their flags.
  add_library(fuzz-sources OBJECT EXCLUDE_FROM_ALL files.c mutator.c recipes.c request.c ring.c)
  target_link_libraries(fuzz-sources PRIVATE vkmill-proto Deps::libuv)
  return()
endif()

# Plans need to know which kernels there are, but not what is in them, so none is compiled.
get_directory_property(modules DIRECTORY ${PROJECT_SOURCE_DIR}/shaders DEFINITION modules)
list(TRANSFORM modules REPLACE ".*/" ${CMAKE_CURRENT_BINARY_DIR}/)
foreach(module IN LISTS modules)
  file(CONFIGURE OUTPUT ${module} CONTENT "none")
endforeach()
set(embed ${PROJECT_SOURCE_DIR}/shaders/embed.cmake)
add_custom_command(
  OUTPUT modules.c
  COMMAND ${CMAKE_COMMAND} "-DMODULES=${modules}" -DOUTPUT=modules.c -P ${embed}
  DEPENDS ${modules} ${embed}
  VERBATIM)

set(daemon ${PROJECT_SOURCE_DIR}/daemon)
get_target_property(ops vkmill-ops SOURCES)
add_executable(fuzz-request request.c mutator.c recipes.c modules.c ${ops} ${daemon}/core/links.c
               ${daemon}/core/memo.c ${daemon}/core/placement.c ${daemon}/core/recipe.c)

add_executable(fuzz-ring ring.c ${daemon}/transport/lane_rings.c)
# GCC's sign of ASan, which clang lacks. Without it, spare blocks would hide a use after free.
target_compile_definitions(fuzz-ring PRIVATE __SANITIZE_ADDRESS__=1)

add_executable(fuzz-files files.c)
target_link_libraries(fuzz-files PRIVATE vkmill-files)

foreach(target fuzz-request fuzz-ring fuzz-files)
  target_link_libraries(${target} PRIVATE vkmill-proto Deps::libuv)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
endforeach()

# The libraries that both sides need, as the targets Deps::nng and PkgConfig::msgpack.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# The package is "msgpack" up to 4.x and "msgpack-c" from 6.x.
pkg_search_module(msgpack REQUIRED IMPORTED_TARGET msgpack-c msgpack)

# -DNNG_ROOT=PREFIX picks an nng other than the system's.
find_path(NNG_INCLUDE_DIR nng/nng.h HINTS ${NNG_ROOT}/include REQUIRED)
find_library(NNG_LIBRARY nng HINTS ${NNG_ROOT}/lib REQUIRED)

# A shared nng that is not the system's travels with the build and with an install, along with the
# Mbed TLS that it loads from beside itself. Its own directory stays off every search path: conda
# keeps a libstdc++ there, which would shadow the one that the Vulkan driver needs.
set(nng_location ${NNG_LIBRARY})
cmake_path(GET NNG_LIBRARY PARENT_PATH nng_dir)
set(carried "")
if(NOT nng_dir IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES AND NNG_LIBRARY MATCHES "\\.so$")
  file(GLOB carried RELATIVE ${nng_dir} ${nng_dir}/libnng.so.* ${nng_dir}/libmbed*.so.*)
  list(FILTER carried INCLUDE REGEX "\\.so\\.[0-9]+$")
endif()
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
foreach(name IN LISTS carried)
  set(copy ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name})
  file(COPY_FILE ${nng_dir}/${name} ${copy} ONLY_IF_DIFFERENT)
  install(FILES ${copy} DESTINATION ${CMAKE_INSTALL_LIBDIR}/vkmill)
  if(name MATCHES "^libnng")
    set(nng_location ${copy})
  endif()
endforeach()
# Their licences go with them. conda keeps those with the package that it unpacked.
file(GLOB records ${nng_dir}/../conda-meta/nng-*.json ${nng_dir}/../conda-meta/mbedtls-*.json)
foreach(record IN LISTS records)
  file(READ ${record} text)
  string(JSON name GET "${text}" name)
  string(JSON unpacked ERROR_VARIABLE unknown GET "${text}" extracted_package_dir)
  if(carried AND EXISTS ${unpacked}/info/licenses)
    file(COPY ${unpacked}/info/licenses/ DESTINATION ${PROJECT_BINARY_DIR}/licenses/${name})
  endif()
endforeach()
if(carried)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/licenses TYPE DOC OPTIONAL)
  if(NOT EXISTS ${PROJECT_BINARY_DIR}/licenses/nng)
    message(NOTICE "To pass on a package of this build, put the licences of the nng that it carries "
                   "in ${PROJECT_BINARY_DIR}/licenses/nng.")
  endif()
else()
  # A copy from an earlier configuration would shadow the system's.
  file(REMOVE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libnng.so.1)
endif()

# Installed programs find libvkmill, and they and it find a carried nng, wherever the prefix moves.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
list(APPEND CMAKE_INSTALL_RPATH $ORIGIN/${bin_to_lib})
if(carried)
  list(APPEND CMAKE_INSTALL_RPATH $ORIGIN/${bin_to_lib}/vkmill $ORIGIN/vkmill)
endif()

add_library(Deps::nng UNKNOWN IMPORTED)
set_target_properties(Deps::nng PROPERTIES IMPORTED_LOCATION ${nng_location}
                      INTERFACE_INCLUDE_DIRECTORIES ${NNG_INCLUDE_DIR}
                      INTERFACE_LINK_LIBRARIES Threads::Threads)

file(STRINGS ${NNG_INCLUDE_DIR}/nng/nng.h nng_lines REGEX "define NNG_(MAJOR|MINOR)_VERSION")
string(REGEX MATCHALL "[0-9]+" nng_numbers "${nng_lines}")
list(JOIN nng_numbers "." NNG_VERSION)
if(VKMILL_DAEMON AND NNG_VERSION VERSION_LESS 1.9)
  message(WARNING "nng ${NNG_VERSION} is unsafe as a server: a client that dies at the wrong "
                  "moment can stop vkmilld from accepting others. Use nng 1.9 or newer.")
endif()

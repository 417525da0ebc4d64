# The libraries that both sides need, as the targets Deps::nng and PkgConfig::msgpack.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# The package is "msgpack" up to 4.x and "msgpack-c" from 6.x.
pkg_search_module(msgpack REQUIRED IMPORTED_TARGET msgpack-c msgpack)

# -DNNG_ROOT=PREFIX picks an nng other than the system's.
find_path(NNG_INCLUDE_DIR nng/nng.h HINTS ${NNG_ROOT}/include REQUIRED)
find_library(NNG_LIBRARY nng HINTS ${NNG_ROOT}/lib REQUIRED)
add_library(Deps::nng UNKNOWN IMPORTED)
set_target_properties(Deps::nng PROPERTIES IMPORTED_LOCATION ${NNG_LIBRARY}
                      INTERFACE_INCLUDE_DIRECTORIES ${NNG_INCLUDE_DIR}
                      INTERFACE_LINK_LIBRARIES Threads::Threads)

file(STRINGS ${NNG_INCLUDE_DIR}/nng/nng.h nng_lines REGEX "define NNG_(MAJOR|MINOR)_VERSION")
string(REGEX MATCHALL "[0-9]+" nng_numbers "${nng_lines}")
list(JOIN nng_numbers "." NNG_VERSION)
if(VKMILL_DAEMON AND NNG_VERSION VERSION_LESS 1.9)
  message(WARNING "nng ${NNG_VERSION} is unsafe as a server: a client that dies at the wrong "
                  "moment can stop vkmilld from accepting others. Use nng 1.9 or newer.")
endif()

# Finds other projects' libraries, as targets named Deps::NAME.
find_package(Threads REQUIRED)

# vkmill_dependency(NAME HEADER FILE PACKAGE DEBIAN_PACKAGE [LIBRARIES NAME...])
#
# Without LIBRARIES, the target has only the header, for a library that the daemon loads as it runs.
# The files are searched for directly, because some distributions' pkg-config files are wrong.
function(vkmill_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;PACKAGE" LIBRARIES)
  find_path(${name}_INCLUDE_DIR ${arg_HEADER})
  set(library ${name}_SHARED_LIBRARY)
  if(VKMILL_SELF_CONTAINED)
    set(library ${name}_STATIC_LIBRARY)
    list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES _a.a .a)
  endif()
  if(arg_LIBRARIES)
    find_library(${library} NAMES ${arg_LIBRARIES})
  endif()
  if(NOT ${name}_INCLUDE_DIR OR (arg_LIBRARIES AND NOT ${library}))
    message(SEND_ERROR "vkmill needs the development files of ${name}. On Debian and Ubuntu, "
                       "install ${arg_PACKAGE}.")
  endif()

  add_library(Deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(Deps::${name} INTERFACE ${${name}_INCLUDE_DIR})
  target_link_libraries(Deps::${name} INTERFACE ${${library}} Threads::Threads)
  if("${${library}}" MATCHES "\\.a$")
    file(REAL_PATH ${${library}} archive)
    execute_process(COMMAND dpkg-query --search ${archive} OUTPUT_VARIABLE found ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" package "${found}")
    vkmill_ship_licence(${name} /usr/share/doc/${package}/copyright)
  endif()
endfunction()

# Packages carry the licence of each library that is linked into their programs.
set(VKMILL_LICENCES ${PROJECT_BINARY_DIR}/licenses)
file(REMOVE_RECURSE ${VKMILL_LICENCES})
file(MAKE_DIRECTORY ${VKMILL_LICENCES})
function(vkmill_ship_licence name file)
  if(EXISTS ${file})
    configure_file(${file} ${VKMILL_LICENCES}/${name}.txt COPYONLY)
  else()
    message(NOTICE "${name} is linked statically. Add its licence to any package of this build.")
  endif()
endfunction()

vkmill_dependency(msgpack HEADER msgpack.h PACKAGE libmsgpack-dev LIBRARIES msgpack-c msgpackc)
include(${CMAKE_CURRENT_LIST_DIR}/Nng.cmake)

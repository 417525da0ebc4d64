# Provides nng as the target Deps::nng: the one under -DNNG_ROOT=PREFIX, or else the system's, or
# else a pinned release that is built here and linked statically.
#
# Before 1.9, one client that connects and closes can silence a server for good. nng 2 has another
# interface.
set(nng_pinned 1.10.1)
set(nng_sha256 a05936a64851809ea4b6d4d96d80f2a1b815ef14d6c4f6dd2c8716bd38dd1822)
set(NNG_ARCHIVE "$ENV{NNG_ARCHIVE}" CACHE FILEPATH "nng ${nng_pinned}'s source, to build offline")

# Sets nng_include_dir and nng_library, or sets nng_fault to why that nng will not do.
function(find_nng)
  find_path(header_dir nng/nng.h ${ARGN} PATH_SUFFIXES include NO_CACHE)
  find_library(library nng ${ARGN} PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE} NO_CACHE)
  set(fault "has no nng")
  if(header_dir AND library)
    file(STRINGS ${header_dir}/nng/nng.h lines REGEX "define NNG_(MAJOR|MINOR)_VERSION")
    string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
    list(JOIN numbers "." version)
    set(fault "")
    if(version VERSION_LESS 1.9 OR NOT version VERSION_LESS 2)
      set(fault "has nng ${version}")
    endif()
  endif()
  set(nng_fault "${fault}" PARENT_SCOPE)
  set(nng_include_dir ${header_dir} PARENT_SCOPE)
  set(nng_library ${library} PARENT_SCOPE)
endfunction()

# Debian and Ubuntu keep upstream's archive unchanged, so the machine's own mirrors are tried too.
function(list_nng_sources result)
  set(sources https://github.com/nanomsg/nng/archive/refs/tags/v${nng_pinned}.tar.gz)
  execute_process(COMMAND apt-get indextargets --no-release-info
                          --format "$(REPO_URI)pool/$(COMPONENT)/n/nng"
                  OUTPUT_VARIABLE folders ERROR_QUIET)
  string(REGEX MATCHALL "https?://[^\n]+/pool/(main|universe)/n/nng" folders "${folders}")
  list(REMOVE_DUPLICATES folders)
  list(TRANSFORM folders APPEND /nng_${nng_pinned}.orig.tar.gz)
  set(${result} ${sources} ${folders} PARENT_SCOPE)
endfunction()

function(fetch_nng archive)
  if(NNG_ARCHIVE)
    set(sources file://${NNG_ARCHIVE})
  else()
    list_nng_sources(sources)
  endif()
  foreach(source IN LISTS sources)
    file(DOWNLOAD ${source} ${archive} STATUS status INACTIVITY_TIMEOUT 15 TIMEOUT 120)
    list(GET status 1 cause)
    if(status MATCHES "^0;")
      file(SHA256 ${archive} sha256)
      if(sha256 STREQUAL nng_sha256)
        return()
      endif()
      set(cause "its SHA-256 is not ${nng_sha256}")
    endif()
    string(APPEND causes "\n  ${source}: ${cause}")
  endforeach()
  message(FATAL_ERROR "The source of nng ${nng_pinned} cannot be had:${causes}\nSet the environment "
                      "variable NNG_ARCHIVE to a copy of it, or NNG_ROOT to an installed nng.")
endfunction()

# nng is a project of its own, so that vkmill's warnings and sanitizers do not apply to it.
function(build_nng prefix)
  message(STATUS "Building nng ${nng_pinned}")
  set(work ${prefix}/work)
  file(REMOVE_RECURSE ${prefix})
  fetch_nng(${work}/nng.tar.gz)
  file(ARCHIVE_EXTRACT INPUT ${work}/nng.tar.gz DESTINATION ${work})
  set(source ${work}/nng-${nng_pinned})
  set(options -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF -DNNG_TESTS=OFF -DNNG_TOOLS=OFF
              -DNNG_ENABLE_HTTP=OFF -DNNG_TRANSPORT_WS=OFF -DCMAKE_POSITION_INDEPENDENT_CODE=ON
              -DCMAKE_INSTALL_LIBDIR=lib)
  # With getrandom() in place of arc4random(), the programs also run on glibc 2.34 and 2.35.
  list(APPEND options -DNNG_HAVE_ARC4RANDOM=OFF)
  foreach(setting C_COMPILER MAKE_PROGRAM TOOLCHAIN_FILE)
    list(APPEND options "-DCMAKE_${setting}=${CMAKE_${setting}}")
  endforeach()
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  set(checked OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${CMAKE_COMMAND} -S ${source} -B ${work}/build -G ${CMAKE_GENERATOR}
                          --no-warn-unused-cli --log-level=ERROR -Wno-deprecated ${options} ${checked})
  execute_process(COMMAND ${CMAKE_COMMAND} --build ${work}/build --config Release --parallel ${cores}
                          ${checked})
  execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=DESTDIR ${CMAKE_COMMAND}
                          --install ${work}/build --config Release --prefix ${prefix} ${checked})
  file(COPY ${source}/LICENSE.txt DESTINATION ${prefix})
  file(REMOVE_RECURSE ${work})
endfunction()

set(nng_fault "is not asked")
if(NNG_ROOT)
  set(nng_prefix ${NNG_ROOT})
  find_nng(PATHS ${nng_prefix} NO_DEFAULT_PATH)
  if(nng_fault)
    message(FATAL_ERROR "NNG_ROOT, ${NNG_ROOT}, ${nng_fault}. vkmill needs nng 1.9 or a later 1.x.")
  endif()
elseif(NOT VKMILL_SELF_CONTAINED)
  find_nng()
endif()
if(nng_fault)
  set(nng_prefix ${PROJECT_BINARY_DIR}/nng-${nng_pinned})
  if(VKMILL_PLAIN_BUILD AND EXISTS ${VKMILL_PLAIN_BUILD}/nng-${nng_pinned})
    set(nng_prefix ${VKMILL_PLAIN_BUILD}/nng-${nng_pinned})
  elseif(NOT EXISTS ${nng_prefix}/LICENSE.txt)
    build_nng(${nng_prefix})
  endif()
  set(nng_include_dir ${nng_prefix}/include)
  set(nng_library ${nng_prefix}/lib/libnng.a)
endif()

add_library(Deps::nng UNKNOWN IMPORTED)
set_target_properties(Deps::nng PROPERTIES IMPORTED_LOCATION ${nng_library}
                      INTERFACE_INCLUDE_DIRECTORIES ${nng_include_dir}
                      INTERFACE_LINK_LIBRARIES Threads::Threads)
if(nng_library MATCHES "\\.a$")
  vkmill_ship_licence(nng "${nng_prefix}/LICENSE.txt")
endif()

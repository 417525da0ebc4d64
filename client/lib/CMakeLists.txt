# vkmill's own programs link the archive, so that each is one file that works from any place.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(vkmill-client STATIC ${sources})
target_link_libraries(vkmill-client PUBLIC vkmill-proto PRIVATE Deps::nng Threads::Threads)

add_library(vkmill SHARED $<TARGET_OBJECTS:vkmill-client>)
add_library(vkmill::vkmill ALIAS vkmill)
set_target_properties(vkmill PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_libraries(vkmill PRIVATE vkmill-proto Deps::nng Threads::Threads)
vkmill_installed(vkmill)
vkmill_optimise_at_link(vkmill-client vkmill)
# nng's threads outlive every client and run this library's code, so dlclose() must not unmap it.
target_link_options(vkmill PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/vkmill.map)
set_property(TARGET vkmill PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/vkmill.map)

# A copy keeps the rest of proto/, such as its error.h, off the users' include path.
set(codes_header ${CMAKE_CURRENT_BINARY_DIR}/include/vkmill_codes.h)
configure_file(${PROJECT_SOURCE_DIR}/proto/vkmill_codes.h ${codes_header} COPYONLY)
foreach(target vkmill vkmill-client)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>
                             $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>)
endforeach()

# Both package files find the rest from their own place, so an installed tree can move.
set(pkgconfig_to_prefix ${CMAKE_INSTALL_PREFIX})
cmake_path(RELATIVE_PATH pkgconfig_to_prefix BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE prefix_to_include)
configure_file(vkmill.pc.in vkmill.pc @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(vkmill-config-version.cmake COMPATIBILITY SameMajorVersion)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/vkmill)
install(TARGETS vkmill EXPORT vkmill LIBRARY INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/client/include/vkmill.h ${codes_header} TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/vkmill.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(EXPORT vkmill NAMESPACE vkmill:: FILE vkmill-config.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/vkmill-config-version.cmake DESTINATION ${package_dir})

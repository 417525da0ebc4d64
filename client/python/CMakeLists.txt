# The package, ready to import from python/ in the build directory. pip installs the component
# "python", and takes the Python files from the source.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(vkmill-python MODULE ${native_sources})
target_link_libraries(vkmill-python PRIVATE vkmill-launch Python::Module)
# From 3.11 the stable ABI has the buffer protocol, and one binary serves every later Python.
if(Python_VERSION VERSION_LESS 3.11 OR (SKBUILD AND NOT SKBUILD_SABI_COMPONENT))
  set(abi ${Python_SOABI})
else()
  set(abi abi3)
  target_compile_definitions(vkmill-python PRIVATE Py_LIMITED_API=0x030b0000)
endif()
set(package ${PROJECT_BINARY_DIR}/python/vkmill)
set_target_properties(vkmill-python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .${abi}.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_options(vkmill-python PRIVATE LINKER:--exclude-libs,ALL)
vkmill_installed(vkmill-python)
vkmill_optimise_at_link(vkmill-python)

file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/vkmill vkmill/*)
list(REMOVE_ITEM sources __pycache__)
foreach(name IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/vkmill/${name} ${package}/${name} SYMBOLIC)
endforeach()

# The package starts the daemon that lies in it.
if(VKMILL_DAEMON)
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/vkmilld ${package}/vkmilld SYMBOLIC)
endif()

if(SKBUILD)
  install(TARGETS vkmill-python vkmilld DESTINATION vkmill COMPONENT python)
  install(DIRECTORY ${VKMILL_LICENCES} DESTINATION vkmill COMPONENT python)
  install(TARGETS vkmill-cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(PROGRAMS vkmilld.py RENAME vkmilld DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()

# The package, ready to import from python/ in the build directory. pip installs the component
# "python", and takes the Python files from the source.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

add_library(vkmill-python MODULE native/buffer.c native/client.c native/job.c native/module.c
            native/tensor.c)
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
                      LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/vkmill vkmill/*)
list(REMOVE_ITEM sources __pycache__)
foreach(name IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/vkmill/${name} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  # Unlike a RUNPATH, an RPATH also serves the libraries that these load in turn.
  target_link_options(vkmill-python PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(vkmill PROPERTIES BUILD_RPATH $ORIGIN)
  target_link_options(vkmill PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS vkmill-python LIBRARY DESTINATION vkmill COMPONENT python)
  install(CODE "set(library \"$<TARGET_SONAME_FILE:vkmill>\")
                set(licenses \"${PROJECT_BINARY_DIR}/licenses\")" COMPONENT python)
  install(SCRIPT carry.cmake COMPONENT python)
endif()

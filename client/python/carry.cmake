# Installs ${library} in a wheel, with all that it loads beside the C library, and their licences.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s)\\.so")
set(package ${CMAKE_INSTALL_PREFIX}/vkmill)
file(MAKE_DIRECTORY ${package}/lib ${package}/licenses)
if(EXISTS ${licenses})
  file(COPY ${licenses} DESTINATION ${package})
endif()

foreach(path IN LISTS library needed)
  cmake_path(GET path FILENAME name)
  file(REAL_PATH ${path} real)
  file(COPY_FILE ${real} ${package}/lib/${name})
  # Where the library is a Debian package's, that has its licence.
  execute_process(COMMAND dpkg-query --search ${real} OUTPUT_VARIABLE found ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" owner "${found}")
  if(owner AND EXISTS /usr/share/doc/${owner}/copyright)
    file(COPY /usr/share/doc/${owner}/copyright DESTINATION ${package}/licenses/${owner})
  endif()
endforeach()

# Installs the manual, the man pages and the shells' completions, and describes CPack's packages.
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs ${VKMILL_LICENCES} TYPE DOC)
install(FILES vkmill.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)

set(programs)
foreach(target vkmill-cli vkmilld vkmill-load)
  if(TARGET ${target})
    list(APPEND programs ${target})
  endif()
endforeach()

find_program(HELP2MAN help2man)
if(programs AND HELP2MAN AND NOT CMAKE_CROSSCOMPILING)
  list(TRANSFORM programs REPLACE .+ "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
  set(pages ${CMAKE_CURRENT_BINARY_DIR}/man)
  add_custom_command(
    OUTPUT pages.stamp
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man-pages.sh ${pages} ${PROJECT_VERSION} ${files}
    COMMAND ${CMAKE_COMMAND} -E touch pages.stamp
    DEPENDS ${programs} man-pages.sh vkmilld.h2m
    VERBATIM)
  add_custom_target(vkmill-man-pages ALL DEPENDS pages.stamp)
  install(DIRECTORY ${pages}/ TYPE MAN)
elseif(programs AND NOT SKBUILD)
  message(WARNING "The programs get no man pages: those take help2man, and a native build.")
endif()

# Debian's zsh reads vendor-completions under /usr. Any zsh reads site-functions under /usr/local.
foreach(folder vendor-completions site-functions)
  if(programs)
    install(FILES completions/vkmill.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder}
            RENAME _vkmill)
  endif()
endforeach()
list(TRANSFORM programs REPLACE -cli "")
foreach(program IN LISTS programs)
  install(FILES completions/vkmill.bash RENAME ${program}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES completions/vkmill.fish RENAME ${program}.fish
          DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The vkmill developers")
set(CPACK_PACKAGE_VENDOR vkmill)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "One warm GPU for every process on a machine")
set(CPACK_PACKAGE_DESCRIPTION
    "A daemon that holds a Vulkan device and batches its clients' scans, sorts,
reductions and softmaxes, with its C library, command and load harness.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME vkmill-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps does not see the libraries that the daemon loads as it runs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "init-system-helpers, libvulkan1, libsystemd0, libmicrohttpd12")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm postrm triggers)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/${script})
endforeach()
if(VKMILL_DAEMON)
  include(CPack)
endif()

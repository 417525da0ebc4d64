# Installs the systemd units, the service's user and the sample settings.

# install_service(TEMPLATE DESTINATION) fills in the daemon's path as it installs a unit, since the
# prefix can be given that late. A package's unit has only the daemon's name, which systemd looks
# for in /usr/local/bin and /usr/bin.
function(install_service template destination)
  cmake_path(GET template STEM LAST_ONLY name)
  set(made ${CMAKE_CURRENT_BINARY_DIR}/${destination}/${name})
  install(CODE "
    set(vkmilld \"${CMAKE_INSTALL_BINDIR}/vkmilld\")
    set(prefix \"\${CMAKE_INSTALL_PREFIX}/\")
    cmake_path(ABSOLUTE_PATH prefix)
    cmake_path(ABSOLUTE_PATH vkmilld BASE_DIRECTORY \"\${prefix}\" NORMALIZE)
    string(REPLACE % %% vkmilld \"\${vkmilld}\")
    if(prefix MATCHES /_CPack_Packages/)
      set(vkmilld vkmilld)
    elseif(vkmilld MATCHES \" \")
      set(vkmilld \"\\\"\${vkmilld}\\\"\")
    endif()
    file(REMOVE \"${made}\")
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/${template}\" \"${made}\" @ONLY)")
  # The builder owns this directory, and so can replace a file that an install as root has left.
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${destination})
  install(FILES ${made} DESTINATION ${destination})
endfunction()

install_service(vkmill.service.in lib/systemd/system)
install_service(vkmill-devices.service.in lib/systemd/system)
install(FILES vkmill.socket DESTINATION lib/systemd/system)
# systemd looks here under ~/.local too, unlike in lib.
install_service(user/vkmill.service.in share/systemd/user)
install(FILES user/vkmill.socket DESTINATION share/systemd/user)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME vkmill.conf)
install(FILES vkmilld.conf TYPE DOC)

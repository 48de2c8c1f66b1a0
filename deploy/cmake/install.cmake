# What `cmake --install` puts in place. The program writes its own man page and completions.

include(GNUInstallDirs)
install(TARGETS profdb)

function(install_help format file destination)
  set(path ${GENERATED_DIR}/${format}/${file})
  file(MAKE_DIRECTORY ${GENERATED_DIR}/${format})
  add_custom_command(TARGET profdb POST_BUILD COMMAND profdb help --format ${format} >${path} BYPRODUCTS ${path})
  install(FILES ${path} DESTINATION ${destination})
endfunction()
install_help(man profdb.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_help(bash profdb ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install_help(zsh _profdb ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install_help(fish profdb.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

install(FILES deploy/system/profdb.service DESTINATION lib/systemd/system)
install(FILES deploy/system/profdb.sysusers DESTINATION lib/sysusers.d RENAME profdb.conf)
install(FILES deploy/system/profdb.conf deploy/system/alerts.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/profdb)
install(FILES README.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

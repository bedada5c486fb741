include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/jostle)

set_target_properties(jostle PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(jostle_functor PROPERTIES EXPORT_NAME functor)
file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(jostle_command PROPERTIES INSTALL_RPATH "$ORIGIN/${library_from_command}")

install(TARGETS jostle jostle_functor EXPORT jostle-targets)
install(TARGETS jostle_command)
if(TARGET jostle_mpi_job)
  set_target_properties(jostle_mpi_job PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS jostle_mpi_job LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/jostle TYPE INCLUDE)
# A functor's kernels are compiled in the user's own .cu file.
foreach(header IN LISTS JOSTLE_KERNEL_HEADERS ITEMS kernels/cuda/momentum_model.hpp kernels/cuda/functor_kernels.hpp)
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/jostle/detail/${folder})
endforeach()

install(EXPORT jostle-targets NAMESPACE jostle:: DESTINATION ${package_directory})
write_basic_package_version_file(jostle-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/jostle-config.cmake cmake/jostle-mpi.cmake ${PROJECT_BINARY_DIR}/jostle-config-version.cmake
        DESTINATION ${package_directory})

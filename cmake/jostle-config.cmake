include(${CMAKE_CURRENT_LIST_DIR}/jostle-targets.cmake)

if("mpi" IN_LIST jostle_FIND_COMPONENTS)
  include(CMakeFindDependencyMacro)
  find_dependency(MPI COMPONENTS CXX)
  include(${CMAKE_CURRENT_LIST_DIR}/jostle-mpi.cmake)
endif()

# jostle/mpi.hpp is compiled with the consumer's own MPI.
if(NOT TARGET jostle::mpi)
  add_library(jostle::mpi INTERFACE IMPORTED GLOBAL)
  target_link_libraries(jostle::mpi INTERFACE jostle::jostle MPI::MPI_CXX)
endif()

# cmake -S . -B build -DCMAKE_PREFIX_PATH=where/jostle/is/installed
# The test's launcher takes its flags from MPIEXEC_PREFLAGS, a list.
cmake_minimum_required(VERSION 4.4)
project(mpi_study CXX)

find_package(jostle REQUIRED COMPONENTS mpi)

add_executable(mpi_study mpi_study.cpp)
target_link_libraries(mpi_study PRIVATE jostle::mpi)

enable_testing()
set(RANKS 3 CACHE STRING "How many processes the test starts")
add_test(NAME mpi_study COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${RANKS} ${MPIEXEC_PREFLAGS}
                                $<TARGET_FILE:mpi_study> ${MPIEXEC_POSTFLAGS} ${RANKS})

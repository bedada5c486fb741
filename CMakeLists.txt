cmake_minimum_required(VERSION 4.4)
project(jostle VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Huge ensembles of noisy optimiser trajectories")

option(JOSTLE_CUDA "Build the cuda back end, if a CUDA toolkit is found" ON)
option(JOSTLE_MPI "Give the command --mpi, if MPI is found" ${PROJECT_IS_TOP_LEVEL})
option(JOSTLE_PYTHON "Build the Python extension" OFF)
option(JOSTLE_BENCHMARKS "Build the benchmarks and their peers" OFF)
option(JOSTLE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and the examples" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Jostle needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. Name another in CXX.")
endif()

# The public headers, and all that a .cu file includes, stay in C++20, the newest standard that nvcc and NVRTC know.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)
include(cmake/flags.cmake)

# It takes longest, so it is started first.
add_subdirectory(kernels/cpu)
add_subdirectory(host)
add_subdirectory(kernels)

# Shared, so that its dependencies stay private and no consumer's flags can reach its arithmetic.
add_library(jostle SHARED)
add_library(jostle::jostle ALIAS jostle)
target_link_libraries(jostle PRIVATE jostle_objects)
target_link_options(jostle PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions -fno-fast-math)
target_compile_features(jostle PUBLIC cxx_std_20)
target_include_directories(jostle PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

add_library(jostle_functor INTERFACE)
add_library(jostle::functor ALIAS jostle_functor)
target_link_libraries(jostle_functor INTERFACE jostle)
target_compile_options(jostle_functor INTERFACE ${JOSTLE_EXACT_ARITHMETIC})
target_compile_options(jostle_functor INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
target_include_directories(jostle_functor INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/jostle/detail>)

# FindMPI defines its target even when it finds nothing.
if(MPI_CXX_FOUND)
  include(cmake/jostle-mpi.cmake)
endif()

add_subdirectory(host/cli)
if(JOSTLE_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(JOSTLE_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()

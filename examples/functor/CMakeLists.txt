# cmake -S . -B build -DCMAKE_PREFIX_PATH=where/jostle/is/installed
cmake_minimum_required(VERSION 4.4)
project(functor CXX)

find_package(jostle REQUIRED)
enable_testing()

add_executable(functor functor.cpp)
target_link_libraries(functor PRIVATE jostle::functor)
add_test(NAME functor COMMAND functor)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  # A source file has one language in a directory, so nvcc gets a copy.
  configure_file(functor.cpp functor.cu COPYONLY)
  add_executable(functor_cuda ${CMAKE_CURRENT_BINARY_DIR}/functor.cu)
  target_link_libraries(functor_cuda PRIVATE jostle::functor)
  add_test(NAME functor_cuda COMMAND functor_cuda)
  set_tests_properties(functor_cuda PROPERTIES LABELS gpu)
endif()

find_package(benchmark REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_executable(time_library time_library.cpp)
target_link_libraries(time_library PRIVATE jostle::functor benchmark::benchmark)

# The peers get the flags that their own headers ask for, and every advantage of this processor.
foreach(peer simd_peer cpu_designs)
  add_executable(${peer} peers/${peer}.cpp)
endforeach()
set(native -O3 -march=native -mprefer-vector-width=512)
target_compile_options(simd_peer PRIVATE ${native} -ffast-math)
target_compile_options(cpu_designs PRIVATE ${native} -ffp-contract=off -fno-math-errno -fopenmp-simd)

find_path(MKL_INCLUDE mkl_vsl.h)
find_library(MKL_RUNTIME NAMES mkl_rt libmkl_rt.so.2)
if(MKL_INCLUDE AND MKL_RUNTIME)
  add_executable(mkl_peer peers/mkl_peer.cpp)
  target_compile_options(mkl_peer PRIVATE ${native} -ffast-math)
  target_include_directories(mkl_peer PRIVATE ${MKL_INCLUDE})
  target_link_libraries(mkl_peer PRIVATE ${MKL_RUNTIME})
endif()

if(JOSTLE_HAS_CUDA)
  add_executable(cuda_peers peers/cuda_peers.cu)
  target_compile_options(cuda_peers PRIVATE --extended-lambda --use_fast_math)
  add_executable(dump_kernel dump_kernel.cpp)
  target_link_libraries(dump_kernel PRIVATE jostle_objects)
endif()

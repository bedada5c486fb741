target_sources(jostle_objects PRIVATE cpu/targets.cpp)
function(set_source_property file)
  set_property(SOURCE ${file} TARGET_DIRECTORY jostle_objects PROPERTY ${ARGN})
endfunction()
# SSE4 and older have no fma, and the vectors of SVE and RVV cannot be held in arrays. The fallback is SCALAR.
set(kept_targets "HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_SCALAR")
# From this version on, HWY_NEON needs AES, and the baseline of 64-bit Arm has a name of its own.
if(hwy_VERSION VERSION_GREATER_EQUAL 1.0.4)
  string(APPEND kept_targets "|HWY_NEON_WITHOUT_AES")
endif()
# The levels of x86-64, by which a target is chosen, do not include AES.
set_source_property(cpu/targets.cpp COMPILE_DEFINITIONS HWY_BROKEN_EMU128=1 HWY_DISABLE_PCLMUL_AES
                    "HWY_DISABLED_TARGETS=(~(${kept_targets}))")
# The vectoriser does most of the work here, and -O2 holds it back. Early scheduling interleaves the long chains
# of dependent operations in Philox and in the merges.
set_source_property(cpu/targets.cpp COMPILE_OPTIONS $<$<NOT:$<BOOL:${JOSTLE_SANITIZE}>>:-O3>
                    "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Skylake and its kin decode a jump afresh each time if it reaches the end of 32 aligned bytes.
  set_property(SOURCE cpu/targets.cpp TARGET_DIRECTORY jostle_objects APPEND PROPERTY COMPILE_OPTIONS
               -Wa,-mbranches-within-32B-boundaries)
endif()

set(kernel_headers kernels/tables.hpp kernels/traces.hpp kernels/cuda/densities.hpp
                   kernels/cuda/histograms.hpp kernels/cuda/launches.hpp kernels/cuda/steps.hpp
                   kernels/cuda/stored_draws.hpp kernels/cuda/team.hpp kernels/cuda/team_steps.hpp
                   kernels/cuda/warp.hpp kernels/cuda/warp_reducer.hpp)
set(JOSTLE_KERNEL_HEADERS ${kernel_headers} PARENT_SCOPE)

if(NOT JOSTLE_HAS_CUDA)
  return()
endif()

# NVRTC gets the model and the kernel as text that is part of the library.
file(GLOB model_headers RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include/jostle/model/*.hpp)
set(embedded "")
foreach(header IN LISTS model_headers kernel_headers)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(REGEX REPLACE "^include/" "" name ${header})
  string(APPEND embedded "{\"${name}\", R\"header(${text})header\"},\n")
endforeach()
file(CONFIGURE OUTPUT embedded_headers.inc CONTENT "@embedded@" @ONLY)

target_sources(jostle_objects PRIVATE cuda/precompiled.cu cuda/survivors.cu)
target_include_directories(jostle_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

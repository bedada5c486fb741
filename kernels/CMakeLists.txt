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

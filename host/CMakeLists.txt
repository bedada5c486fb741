# Most of a file's time goes on the libraries' headers, so each folder is compiled as one file. Private names must
# therefore differ within a folder.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(files ${target} SOURCES)
  list(FILTER files INCLUDE REGEX "\\.cpp$")
  foreach(file IN LISTS files)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# The command needs these too, and the library does not export them.
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(jostle_support STATIC ${support})
compile_by_folder(jostle_support)
target_link_libraries(jostle_support PUBLIC jostle_flags fmt::fmt ZLIB::ZLIB)

# The tests link these objects directly, to reach what the library hides.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     api/*.cpp backends/*.cpp backends/*.cu expression/*.cpp files/*.cpp plan/*.cpp plot/*.cpp result/*.cpp run/*.cpp
     study/*.cpp tally/*.cpp)
if(JOSTLE_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "/without_cuda.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/cuda/(cuda_device.cpp|failures.cpp|compiler/nvrtc.cpp|[a-z_]*.cu)$")
endif()
if(TARGET xbyak::xbyak)
  list(FILTER sources EXCLUDE REGEX "/without_x86.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/x86.cpp$")
endif()
add_library(jostle_objects OBJECT ${sources})
compile_by_folder(jostle_objects)
target_link_libraries(jostle_objects PRIVATE $<TARGET_NAME_IF_EXISTS:xbyak::xbyak>)
target_link_libraries(jostle_objects PUBLIC jostle_cpu_kernels jostle_support hwy::hwy nlohmann_json::nlohmann_json taocpp::pegtl
                                            ${JOSTLE_LIBCSV} Threads::Threads)
target_include_directories(jostle_objects SYSTEM PRIVATE ${JOSTLE_LIBCSV_INCLUDE})
# Optimised in any build type: a parent project that sets none would otherwise get a library fifty times slower.
target_compile_options(jostle_objects PRIVATE $<$<CONFIG:>:-O3>)
target_compile_options(jostle_support PRIVATE $<$<CONFIG:>:-O3>)
set_source_files_properties(api/simulate.cpp PROPERTIES COMPILE_DEFINITIONS JOSTLE_VERSION="${PROJECT_VERSION}")

if(JOSTLE_HAS_CUDA)
  target_link_libraries(jostle_objects PUBLIC CUDA::cudart_static ${CMAKE_DL_LIBS})
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " built_for)
  list(JOIN JOSTLE_TOOLKIT_ARCHITECTURES "," known_to_nvcc)
  set_property(SOURCE backends/cuda/failures.cpp PROPERTY COMPILE_DEFINITIONS
               JOSTLE_CUDA_ARCHITECTURES="${built_for}" JOSTLE_TOOLKIT_ARCHITECTURES=${known_to_nvcc})
  set_property(SOURCE backends/cuda/compiler/nvrtc.cpp PROPERTY COMPILE_DEFINITIONS
               JOSTLE_NVRTC_DIRECTORY="${CUDAToolkit_LIBRARY_DIR}"
               JOSTLE_NVRTC="libnvrtc.so.${CUDAToolkit_VERSION_MAJOR}"
               JOSTLE_NVRTC_BUILTINS="libnvrtc-builtins.so.${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}")
endif()

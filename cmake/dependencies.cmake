# zlib and libcsv come from the system. So does each other library if it is there, and otherwise a pinned release is
# linked statically.
include(FetchContent)

macro(jostle_require package version repository tag)
  find_package(${package} ${version} QUIET)
  if(NOT ${package}_FOUND)
    message(STATUS "${package} ${version} is not installed; fetching ${repository} ${tag}")
    FetchContent_Declare(${package} GIT_REPOSITORY https://github.com/${repository} GIT_TAG ${tag} GIT_SHALLOW ON
                         SYSTEM EXCLUDE_FROM_ALL)
    FetchContent_MakeAvailable(${package})
  endif()
endmacro()

set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(BUILD_SHARED_LIBS OFF)
set(HWY_ENABLE_EXAMPLES OFF CACHE BOOL "")
set(HWY_ENABLE_TESTS OFF CACHE BOOL "")

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_library(JOSTLE_LIBCSV csv REQUIRED)
find_path(JOSTLE_LIBCSV_INCLUDE csv.h REQUIRED)
jostle_require(hwy 1.0.3 google/highway 1.4.0)
jostle_require(fmt 9 fmtlib/fmt 12.2.0)
jostle_require(nlohmann_json 3.11 nlohmann/json v3.12.0)
jostle_require(pegtl 3.2 taocpp/PEGTL 3.2.7)
jostle_require(CLI11 2.1 CLIUtils/CLI11 v2.7.2)
jostle_require(tomlplusplus 3.3 marzer/tomlplusplus v3.4.0)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Any version, since its package would turn away a later major one.
  jostle_require(xbyak "" herumi/xbyak v7.37)
  if(NOT TARGET xbyak::xbyak)
    add_library(xbyak::xbyak ALIAS xbyak)
  endif()
endif()
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()

if(JOSTLE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
endif()

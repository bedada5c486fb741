# cmake -S . -B build -DCMAKE_PREFIX_PATH=where/jostle/is/installed
cmake_minimum_required(VERSION 4.4)
project(consumer CXX)

set(JOSTLE_SOURCE_DIR "" CACHE PATH "Build Jostle from this source tree instead of finding an installed one")
if(JOSTLE_SOURCE_DIR)
  add_subdirectory(${JOSTLE_SOURCE_DIR} jostle EXCLUDE_FROM_ALL)
else()
  find_package(jostle REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE jostle::jostle)

enable_testing()
add_test(NAME consumer COMMAND consumer)

find_package(GTest QUIET CONFIG)
if(NOT GTest_FOUND)
  set(INSTALL_GTEST OFF)
  jostle_require(googletest 1.12 google/googletest v1.18.0)
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(jostle_tests ${sources})
if(JOSTLE_HAS_CUDA)
  target_sources(jostle_tests PRIVATE cuda_test.cu)
endif()
target_link_libraries(jostle_tests PRIVATE jostle_objects GTest::gmock_main GTest::gmock GTest::gtest ${CMAKE_DL_LIBS})
target_compile_definitions(jostle_tests PRIVATE JOSTLE_HOST_COMPILER="${CMAKE_CXX_COMPILER}" JOSTLE_HAS_CUDA=$<BOOL:${JOSTLE_HAS_CUDA}>)
# The tests' own code is not hot, and compiles far sooner this way.
target_compile_options(jostle_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
target_precompile_headers(jostle_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/support/helpers.hpp>)
# Several files at once share the work of instantiating the matchers, so their private names must differ.
set_target_properties(jostle_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
set_source_files_properties(support/emulated_device.cpp cuda_test.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# A fortified longjmp refuses to change stacks, which the emulator's threads do.
set_source_files_properties(support/emulated_device.cpp PROPERTIES COMPILE_OPTIONS -U_FORTIFY_SOURCE SKIP_PRECOMPILE_HEADERS ON)
# Kernels that the emulator compiles at run time find its barriers in this executable.
set_target_properties(jostle_tests PROPERTIES ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GoogleTest)
gtest_discover_tests(jostle_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 1500)

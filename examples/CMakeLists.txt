# consumer/, functor/ and mpi/ are projects of their own, built against an installed Jostle.
foreach(name IN ITEMS reference_settings gpu_against_cpu qhm_map escape arrhenius heavy_tails multiplicative_noise
                      fluctuation_dissipation polyak_averaging adam_against_amsgrad power_law batch_size reshuffling)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE jostle::jostle jostle_flags)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()
# It reads a file by its path from there. The others write pictures, which belong in the build.
set_tests_properties(example_reshuffling PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(example_gpu_against_cpu PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)

add_test(NAME example_escape_config
         COMMAND $<TARGET_FILE:jostle_command> run --config ${CMAKE_CURRENT_SOURCE_DIR}/escape.toml)

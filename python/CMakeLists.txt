# Giving the entry a type makes a relative path absolute; FindPython would ignore it otherwise.
if(DEFINED CACHE{Python_EXECUTABLE})
  set(Python_EXECUTABLE "" CACHE FILEPATH "The interpreter that the extension is built for")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/jostle)
nanobind_add_module(jostle_python NB_SUPPRESS_WARNINGS
                    extension/module.cpp extension/options.cpp extension/plots.cpp extension/results.cpp
                    extension/runs.cpp)
compile_by_folder(jostle_python)
target_link_libraries(jostle_python PRIVATE jostle jostle_flags)
set_target_properties(jostle_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

nanobind_add_stub(jostle_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package} DEPENDS jostle_python)
add_custom_command(OUTPUT ${package}/_keywords.py DEPENDS jostle_python jostle write_keywords.py
                   COMMAND ${CMAKE_COMMAND} -E rm -f ${package}/_keywords.py
                   COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/write_keywords.py ${package})
add_custom_target(jostle_keywords ALL DEPENDS ${package}/_keywords.py)

if(NOT SKBUILD)
  # Links make this folder of the build tree importable, and edits need no rebuild.
  file(MAKE_DIRECTORY ${package})
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} jostle/*.py jostle/py.typed)
  foreach(source IN LISTS sources)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${CMAKE_CURRENT_BINARY_DIR}/${source} SYMBOLIC)
  endforeach()
  return()
endif()

set_target_properties(jostle_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
set_target_properties(jostle_command PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
# The second is where NVIDIA's wheel, which the cuda extra installs, has NVRTC.
set_target_properties(jostle PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/../../nvidia/cu13/lib")
foreach(target IN ITEMS jostle_python jostle_command jostle)
  # Unlike RUNPATH, RPATH also serves the bundled libraries' own dependencies, and comes before LD_LIBRARY_PATH.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()
install(TARGETS jostle_python LIBRARY DESTINATION jostle)
install(TARGETS jostle LIBRARY DESTINATION jostle/lib)
install(TARGETS jostle_command RUNTIME DESTINATION jostle/bin)
install(FILES ${package}/_core.pyi ${package}/_keywords.py DESTINATION jostle)
install(FILES _jostle_command.py DESTINATION .)

get_target_property(fmt_type fmt::fmt TYPE)
if(fmt_type STREQUAL SHARED_LIBRARY)
  # A wheel cannot hold links, so the file takes the name that the loader asks for.
  install(FILES $<TARGET_FILE:fmt::fmt> DESTINATION jostle/lib RENAME $<TARGET_SONAME_FILE_NAME:fmt::fmt>)
endif()
file(REAL_PATH ${JOSTLE_LIBCSV} libcsv_file)
install(FILES ${libcsv_file} DESTINATION jostle/lib RENAME libcsv.so.3)

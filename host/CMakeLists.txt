# The command needs these too, and the library does not export them.
add_library(jostle_support STATIC files/file_io.cpp support/text.cpp)
target_link_libraries(jostle_support PUBLIC jostle_flags fmt::fmt)

# The tests link these objects directly, to reach what the library hides.
file(GLOB sources CONFIGURE_DEPENDS api/*.cpp expression/*.cpp files/*.cpp plan/*.cpp plot/*.cpp result/*.cpp run/*.cpp study/*.cpp)
list(FILTER sources EXCLUDE REGEX "/file_io.cpp$")
add_library(jostle_objects OBJECT ${sources})
target_link_libraries(jostle_objects PUBLIC jostle_support hwy::hwy hwy::hwy_contrib nlohmann_json::nlohmann_json taocpp::pegtl
                                            Threads::Threads ZLIB::ZLIB)
# Optimised in any build type: a parent project that sets none would otherwise get a library fifty times slower.
target_compile_options(jostle_objects PRIVATE $<$<CONFIG:>:-O3>)
set_source_files_properties(api/simulate.cpp PROPERTIES COMPILE_DEFINITIONS JOSTLE_VERSION="${PROJECT_VERSION}")

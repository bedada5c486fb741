# The flags that keep the bits. They come after any that a parent project has set, and so override those.
set(host_arithmetic -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math)
list(JOIN host_arithmetic "$<COMMA>" through_nvcc)
set(JOSTLE_EXACT_ARITHMETIC
    "$<$<COMPILE_LANGUAGE:CXX>:${host_arithmetic}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--ftz=false;--prec-div=true;--prec-sqrt=true;-Xcompiler=${through_nvcc}>")

# What all of Jostle's own code is compiled with.
add_library(jostle_flags INTERFACE)
target_include_directories(jostle_flags INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(jostle_flags INTERFACE ${JOSTLE_EXACT_ARITHMETIC}
                       "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
if(JOSTLE_SANITIZE)
  target_compile_options(jostle_flags INTERFACE
                         "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=address,undefined;-fno-sanitize-recover=all;-D_GLIBCXX_ASSERTIONS>")
  target_link_options(jostle_flags INTERFACE -fsanitize=address,undefined)
endif()

add_library(jostle_cpu_kernels STATIC targets.cpp)
target_link_libraries(jostle_cpu_kernels PRIVATE jostle_flags hwy::hwy fmt::fmt)
# SSE4 and older have no fma, and the vectors of SVE and RVV cannot be held in arrays. The fallback is SCALAR.
set(kept_targets "HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_SCALAR")
# From this version on, HWY_NEON needs AES, and the baseline of 64-bit Arm has a name of its own.
if(hwy_VERSION VERSION_GREATER_EQUAL 1.0.4)
  string(APPEND kept_targets "|HWY_NEON_WITHOUT_AES")
endif()
# The levels of x86-64, by which a target is chosen, do not include AES.
target_compile_definitions(jostle_cpu_kernels PRIVATE HWY_BROKEN_EMU128=1 HWY_DISABLE_PCLMUL_AES
                           "HWY_DISABLED_TARGETS=(~(${kept_targets}))")
# The vectoriser does most of the work here, and -O2 holds it back. Early scheduling interleaves the long chains
# of dependent operations in Philox and in the merges.
target_compile_options(jostle_cpu_kernels PRIVATE $<$<NOT:$<BOOL:${JOSTLE_SANITIZE}>>:-O3>
                       "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Skylake and its kin decode a jump afresh each time if it reaches the end of 32 aligned bytes.
  target_compile_options(jostle_cpu_kernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wa,-mbranches-within-32B-boundaries>)
endif()

// NVRTC, loaded on first use: it is large, and a machine that only uses its CPU need not have it.
#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <filesystem>
#include <memory>

#include "host/backends/cuda/compiler/architectures.hpp"
#include "host/backends/cuda/device.hpp"
#include "jostle/errors.hpp"

namespace jostle::cuda {
namespace {

struct Header {
  const char* name;
  const char* text;
};

constexpr Header kHeaders[] = {
#include "embedded_headers.inc"
};

/// The toolkit that the library was built with comes first, and then the loader's path.
void* open_library(const char* name) {
  void* beside_toolkit = dlopen((std::filesystem::path(JOSTLE_NVRTC_DIRECTORY) / name).c_str(), RTLD_LAZY);
  return beside_toolkit != nullptr ? beside_toolkit : dlopen(name, RTLD_LAZY);
}

void* library() {
  static void* const handle = [] {
    // NVRTC asks for this one by name, and does not look beside itself.
    open_library(JOSTLE_NVRTC_BUILTINS);
    return open_library(JOSTLE_NVRTC);
  }();
  return handle;
}

#define JOSTLE_NVRTC_CALL(function) reinterpret_cast<decltype(&(function))>(dlsym(library(), #function))

CompileTarget target_for(int card) {
  int count = 0;
  JOSTLE_NVRTC_CALL(nvrtcGetNumSupportedArchs)(&count);
  std::vector<int> supported(count);
  JOSTLE_NVRTC_CALL(nvrtcGetSupportedArchs)(supported.data());
  const std::optional<CompileTarget> target = choose_target(card, supported);
  if (!target) throw Failure(fmt::format(JOSTLE_NVRTC " cannot compile for sm_{}", card));
  return *target;
}

}  // namespace

std::string why_no_compiler() {
  return library() != nullptr ? "" : "this study needs " JOSTLE_NVRTC " on the GPU; add its folder to LD_LIBRARY_PATH";
}

std::vector<char> compile_kernel(const std::string& source, int architecture) {
  if (library() == nullptr) throw Failure(why_no_compiler());
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto [name, text] : kHeaders) {
    names.push_back(name);
    texts.push_back(text);
  }
  nvrtcProgram program = nullptr;
  JOSTLE_NVRTC_CALL(nvrtcCreateProgram)(&program, source.c_str(), "steps.cu", static_cast<int>(names.size()),
                                        texts.data(), names.data());
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            JOSTLE_NVRTC_CALL(nvrtcDestroyProgram));
  const CompileTarget target = target_for(architecture);
  const std::string target_option = fmt::format("-arch={}_{}", target.as_ptx ? "compute" : "sm", target.architecture);
  const char* options[] = {target_option.c_str(), "-std=c++20", "-fmad=false", "-default-device"};
  const nvrtcResult status = JOSTLE_NVRTC_CALL(nvrtcCompileProgram)(program, std::size(options), options);
  std::size_t size = 0;
  if (status != NVRTC_SUCCESS) {
    JOSTLE_NVRTC_CALL(nvrtcGetProgramLogSize)(program, &size);
    std::string log(size, '\0');
    JOSTLE_NVRTC_CALL(nvrtcGetProgramLog)(program, log.data());
    throw Failure(fmt::format("NVRTC could not compile for sm_{}: {}\n{}", architecture,
                              JOSTLE_NVRTC_CALL(nvrtcGetErrorString)(status), log.c_str()));
  }
  (target.as_ptx ? JOSTLE_NVRTC_CALL(nvrtcGetPTXSize) : JOSTLE_NVRTC_CALL(nvrtcGetCUBINSize))(program, &size);
  std::vector<char> code(size);
  (target.as_ptx ? JOSTLE_NVRTC_CALL(nvrtcGetPTX) : JOSTLE_NVRTC_CALL(nvrtcGetCUBIN))(program, code.data());
  return code;
}

}  // namespace jostle::cuda

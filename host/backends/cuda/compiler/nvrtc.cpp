// NVRTC, loaded on first use: it is large, and a machine that only uses its CPU need not have it.
#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <array>
#include <filesystem>
#include <memory>
#include <vector>

#include "host/backends/cuda/compiler/architectures.hpp"
#include "host/backends/cuda/compiler/machine_code.hpp"
#include "host/support/encoding.hpp"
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

constexpr std::array kOptions{"-std=c++20", "-fmad=false", "-default-device", "-minimal"};

/// The toolkit that the library was built with comes first, and then the loader's path, which in a wheel leads
/// to NVIDIA's own.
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

const std::string& compiler_identity() {
  static const std::string identity = [] {
    std::uint32_t headers = 0;
    for (const auto [name, text] : kHeaders) headers = checksum(text, headers);
    // The file that the library's name leads to has the patch release in its name.
    std::error_code not_there;
    const std::filesystem::path file = std::filesystem::canonical(JOSTLE_NVRTC_DIRECTORY "/" JOSTLE_NVRTC, not_there);
    return fmt::format("headers {:08x} {} {} {}", headers, JOSTLE_NVRTC_BUILTINS, file.filename().string(),
                       fmt::join(kOptions, " "));
  }();
  return identity;
}

std::string compile_kernel(const std::string& source, int architecture) {
  if (library() == nullptr)
    throw Failure("this study needs " JOSTLE_NVRTC
                  " on the GPU; add its folder to LD_LIBRARY_PATH or, in Python, install jostle[cuda]");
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
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(target_option.c_str());
  const nvrtcResult status =
      JOSTLE_NVRTC_CALL(nvrtcCompileProgram)(program, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  if (status != NVRTC_SUCCESS) {
    JOSTLE_NVRTC_CALL(nvrtcGetProgramLogSize)(program, &size);
    std::string log(size, '\0');
    JOSTLE_NVRTC_CALL(nvrtcGetProgramLog)(program, log.data());
    throw Failure(fmt::format("NVRTC could not compile for sm_{}: {}\n{}", architecture,
                              JOSTLE_NVRTC_CALL(nvrtcGetErrorString)(status), log.c_str()));
  }
  (target.as_ptx ? JOSTLE_NVRTC_CALL(nvrtcGetPTXSize) : JOSTLE_NVRTC_CALL(nvrtcGetCUBINSize))(program, &size);
  std::string code(size, '\0');
  (target.as_ptx ? JOSTLE_NVRTC_CALL(nvrtcGetPTX) : JOSTLE_NVRTC_CALL(nvrtcGetCUBIN))(program, code.data());
  return code;
}

}  // namespace jostle::cuda

#include "host/backends/cuda/compiler/machine_code.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "host/backends/cuda/compiler/kernel_cache.hpp"

namespace jostle::cuda {
namespace {

const std::string* find_code(const std::string& source, int architecture, bool may_compile) {
  static std::mutex mutex;
  static std::map<std::string, std::string> known;
  const std::string key = fmt::format("{}\nsm_{}\n{}", compiler_identity(), architecture, source);
  const std::scoped_lock lock(mutex);
  if (const auto found = known.find(key); found != known.end()) return &found->second;
  const KernelCache cache;
  std::optional<std::string> code = cache.find(key);
  if (!code) {
    if (!may_compile) return nullptr;
    code = compile_kernel(source, architecture);
    cache.store(key, *code);
  }
  return &(known[key] = std::move(*code));
}

}  // namespace

const std::string& machine_code(const std::string& source, int architecture) {
  return *find_code(source, architecture, true);
}

bool has_machine_code(const std::string& source, int architecture) {
  return find_code(source, architecture, false) != nullptr;
}

}  // namespace jostle::cuda

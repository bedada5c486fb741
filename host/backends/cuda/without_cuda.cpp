// A build without CUDA keeps the same API, and says what is missing.
#include "host/backends/cuda/compiler/machine_code.hpp"
#include "host/backends/cuda/device.hpp"
#include "jostle/errors.hpp"

namespace jostle::cuda {
namespace {

constexpr const char* kReason = "this build has no CUDA; rebuild with the CUDA toolkit's nvcc on PATH";

[[noreturn]] void fail() { throw Failure(std::string("the cuda back end is not available: ") + kReason); }

}  // namespace

GpuList find_gpus() { return {{}, kReason}; }
bool is_started() { return false; }
std::shared_ptr<Device> open_device(int /*number*/) { fail(); }
std::uint64_t count_wrong_square_roots(int /*number*/) { fail(); }
const std::string& compiler_identity() { fail(); }
std::string compile_kernel(const std::string& /*source*/, int /*architecture*/) { fail(); }

}  // namespace jostle::cuda

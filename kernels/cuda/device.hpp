// What the cuda back end needs of a GPU. The tests implement this on the host, to run the real planning and kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "host/run/sketch.hpp"
#include "jostle/compiled_gradient.hpp"
#include "jostle/execution.hpp"
#include "kernels/cuda/launches.hpp"

namespace jostle {
struct Plan;
class Runner;
}  // namespace jostle

namespace jostle::cuda {

/// Work runs in the order of the calls, and download() waits for it.
class Device {
 public:
  struct Spec {
    Gpu gpu;
    /// How many times slower float64 is than float32.
    int float64_slowdown = 2;
  };
  enum class Buffer : std::uint8_t { inputs, state, gradient, totals, keys, nodes, folded, count };
  /// Its arguments are a StepLaunch, and a functor's bytes if it has one.
  using Kernel = const void*;

  virtual ~Device() = default;
  [[nodiscard]] virtual const Spec& spec() const = 0;

  /// The contents last as long as no larger size is asked for.
  virtual std::byte* reserve(Buffer buffer, std::size_t bytes) = 0;
  virtual void fill(void* to, unsigned char byte, std::size_t bytes) = 0;
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;

  virtual Kernel quadratic_kernel(bool single, bool wide) = 0;
  /// Compiles each source once in a process.
  virtual Kernel compile(const std::string& source) = 0;
  virtual void launch(Kernel kernel, std::int64_t threads, const StepLaunch& launch, const void* functor) = 0;
  virtual void fold(const FoldLaunch& fold) = 0;
  /// Of each column of [column][trajectory].
  virtual std::vector<Sketch> sketch(const u64* keys, std::int64_t columns, std::int64_t trajectories) = 0;
};

/// `with_keys` lets run() be given keys to fill, as replay does.
std::unique_ptr<Runner> make_runner(const Plan& plan, std::shared_ptr<Device> device, bool with_keys = false);

// The rest is CUDA itself. A build without it has no GPUs, and says why.

struct Census {
  std::vector<Gpu> gpus;
  std::string why_none;
};

Census find_gpus();
/// Whether this process has already paid CUDA's start-up.
bool is_started();
/// Throws Failure, naming the cause.
std::shared_ptr<Device> open_device(int number);
/// The radius words, of all 2^32, for which the device's square root is not the correctly rounded one.
std::uint64_t count_wrong_square_roots(int number);

/// Empty if NVRTC can be loaded.
std::string why_no_compiler();
/// Needs no GPU.
std::vector<char> compile_to_cubin(const std::string& source, int architecture);

}  // namespace jostle::cuda

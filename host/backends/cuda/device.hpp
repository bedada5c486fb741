// What the cuda back end needs of a GPU. The tests implement this on the host, to run the real planning and kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "jostle/compiled_gradient.hpp"
#include "jostle/execution.hpp"
#include "kernels/cuda/launches.hpp"
#include "kernels/lags.hpp"

namespace jostle {
struct Ensemble;
class Runner;
}  // namespace jostle

namespace jostle::cuda {

/// Work runs in the order of the calls, and download() waits for it. Each member may throw GpuFailure.
class Device {
 public:
  struct Spec {
    Gpu gpu;
    /// How many times slower float64 is than float32.
    int float64_slowdown = 2;
  };
  enum class Buffer : std::uint8_t {
    inputs,
    state,
    gradient,
    totals,
    keys,
    nodes,
    folded,
    sketching,
    survivors,
    selecting,
    matrices,
    arrays,
    team_memory,
    traces,
    count
  };
  /// Host memory that the card copies without the host's help. Each of two slices in flight has a turn of its own.
  enum class Pinned : std::uint8_t { inputs, totals, nodes, endings, extremes, buckets, count };
  static constexpr int kTurns = 2;
  /// Its arguments are a StepLaunch, and a functor's bytes if it has one.
  using Kernel = const void*;

  virtual ~Device() = default;
  [[nodiscard]] virtual const Spec& spec() const = 0;

  /// Memory that nothing has written. It lasts until the same buffer is asked for again.
  virtual std::byte* reserve(Buffer buffer, std::size_t bytes) = 0;
  virtual void fill(void* to, unsigned char byte, std::size_t bytes) = 0;
  /// `from` must last until this copy has been waited for.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;

  /// Lasts until the same one is asked for again, by when the work that uses it must have been waited for.
  virtual std::byte* reserve_pinned(int turn, Pinned kind, std::size_t bytes) = 0;
  /// Returns pinned memory, which holds the bytes once a later mark has been waited for.
  virtual const std::byte* download_later(int turn, Pinned kind, const void* from, std::size_t bytes) = 0;
  virtual void mark(int turn) = 0;
  virtual void wait_for(int turn) = 0;

  virtual Kernel quadratic_kernel(bool single, bool wide) = 0;
  /// Compiles each source once in a process.
  virtual Kernel compile(const std::string& source) = 0;
  virtual Kernel functor_kernel(int (*find)(CompiledGradient::Kernel, void**), CompiledGradient::Kernel which) = 0;
  virtual void launch(Kernel kernel, std::int64_t threads, const StepLaunch& launch, const void* functor) = 0;
  virtual void fold(const FoldLaunch& fold) = 0;
  /// Lists cell * trajectories + trajectory for each that is running, in order.
  virtual void select_survivors(const StateTable& state, std::int64_t cells, u32* out) = 0;
  virtual void sketch(const SketchLaunch& launch) = 0;
  virtual void correlate(const LagSlice& slice) = 0;
};

/// `with_keys` lets run() be given keys to fill, as replay does.
std::unique_ptr<Runner> make_runner(const Ensemble& ensemble, std::shared_ptr<Device> device, bool with_keys = false);

// The rest is CUDA itself. A build without it has no GPUs, and says why.

struct GpuList {
  std::vector<Gpu> gpus;
  std::string why_none;
  /// For each, a text that is the same in every process that sees this card, whatever number it has there.
  std::vector<std::string> identities{};
  std::vector<int> float64_slowdowns{};

  [[nodiscard]] Device::Spec spec(int number) const { return {gpus.at(number), float64_slowdowns.at(number)}; }
};

GpuList find_gpus();
/// Throws Failure if there are no GPUs, and InvalidInput if none has this number.
void check_device_number(const GpuList& found, int number);
/// Whether this process has already paid CUDA's start-up.
bool is_started();
/// Throws Failure, naming the cause: a GpuFailure if it lies with this card.
std::shared_ptr<Device> open_device(int number);
/// The radius words, of all 2^32, for which the device's square root is not the correctly rounded one.
std::uint64_t count_wrong_square_roots(int number);

}  // namespace jostle::cuda

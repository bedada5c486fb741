#include "tests/support/emulated_device.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <ucontext.h>

#include <array>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>

#include "kernels/cuda/fold.hpp"
#include "kernels/cuda/momentum_model.hpp"
#include "kernels/cuda/sketching.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::cuda {
namespace {

/// Each lane is a coroutine that runs until its next barrier.
struct Warp {
  ucontext_t scheduler{};
  std::array<ucontext_t, kWarpSize> lanes{};
  std::vector<char> stacks = std::vector<char>(std::size_t{kWarpSize} << 18);
  std::array<double, kWarpSize> offered{};
  std::function<void()> body;
  int finished = 0;
  i64 thread = 0;
};

thread_local Warp warp;

void run_warp(i64 first_thread) {
  const std::size_t stack_size = warp.stacks.size() / kWarpSize;
  for (std::size_t lane = 0; lane < kWarpSize; ++lane) {
    ucontext_t* context = &warp.lanes.at(lane);
    getcontext(context);
    context->uc_stack = {.ss_sp = &warp.stacks[lane * stack_size], .ss_size = stack_size};
    context->uc_link = &warp.scheduler;
    makecontext(context, [] { warp.body(), ++warp.finished; }, 0);
  }
  // Odd warps run their lanes backwards, so that a missing barrier shows whichever way the data flows.
  const int order = first_thread / kWarpSize % 2 == 0 ? 0 : kWarpSize - 1;
  for (warp.finished = 0; warp.finished == 0;) {
    for (int i = 0; i < kWarpSize; ++i) {
      warp.thread = first_thread + (i ^ order);
      swapcontext(&warp.scheduler, &warp.lanes.at(i ^ order));
    }
  }
  if (warp.finished != kWarpSize) throw std::logic_error("some lanes left while others waited at a barrier");
}

std::array<double, kWarpSize> exchange(double value) {
  warp.offered.at(warp.thread % kWarpSize) = value;
  sync_warp();
  const std::array<double, kWarpSize> all = warp.offered;
  sync_warp();
  return all;
}

}  // namespace

u32 block_index() { return static_cast<u32>(warp.thread / kThreadsPerBlock); }
u32 index_in_block() { return static_cast<u32>(warp.thread % kThreadsPerBlock); }
void sync_warp() { swapcontext(&warp.lanes.at(warp.thread % kWarpSize), &warp.scheduler); }
bool all_in_warp(bool holds) { return std::ranges::count(exchange(holds ? 1 : 0), 0) == 0; }
u64 from_lane_above(u64 value, int distance) {
  return model::bits_as<u64>(from_lane_above(model::bits_as<double>(value), distance));
}
float from_lane_above(float value, int distance) {
  return static_cast<float>(from_lane_above(double{value}, distance));
}
double from_lane_above(double value, int distance) {
  const auto lane = static_cast<int>(warp.thread % kWarpSize);
  return exchange(value).at(lane + distance < kWarpSize ? lane + distance : lane);
}

}  // namespace jostle::cuda

namespace jostle::test {
namespace {

using namespace cuda;

template <class Real, int K>
const HostKernel kQuadratic = [](const StepLaunch& launch, const void* /*functor*/) {
  momentum_kernel<MomentumModel<Real, 1, QuadraticGradient>, K>(launch, {});
};

HostKernel compile_for_host(const std::string& source) {
  const Folder folder;
  std::ofstream(folder / "steps.cpp") << source;
  const std::string command =
      fmt::format("{} -std=c++20 -shared -fPIC -ffp-contract=off -I. -Iinclude {} -o {}", JOSTLE_HOST_COMPILER,
                  (folder / "steps.cpp").string(), (folder / "steps.so").string());
  // NOLINTNEXTLINE(bugprone-command-processor): the command is made of the build's own compiler and paths.
  void* library = std::system(command.c_str()) == 0 ? dlopen((folder / "steps.so").c_str(), RTLD_NOW) : nullptr;
  if (library == nullptr) throw std::runtime_error("cannot compile or load:\n" + source);
  const auto steps = reinterpret_cast<void (*)(StepLaunch)>(dlsym(library, "steps"));
  return [steps](const StepLaunch& launch, const void* /*functor*/) { steps(launch); };
}

class EmulatedDevice final : public Device {
 public:
  explicit EmulatedDevice(Spec spec, std::int64_t downloads = INT64_MAX)
      : spec_(std::move(spec)), downloads_left_(downloads) {}
  [[nodiscard]] const Spec& spec() const override { return spec_; }

  std::byte* reserve(Buffer buffer, std::size_t bytes) override {
    std::vector<std::byte>& memory = buffers_[buffer];
    // Fresh rubbish of the exact size, so that an overrun or a read of what was never written shows.
    memory = std::vector(bytes, std::byte{0x5a});
    return memory.data();
  }
  void fill(void* to, unsigned char byte, std::size_t bytes) override { std::memset(to, byte, bytes); }
  void upload(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override {
    count_wait();
    std::memcpy(to, from, bytes);
  }

  std::byte* reserve_pinned(int turn, Pinned kind, std::size_t bytes) override {
    return (pinned_[{turn, kind}] = std::vector(bytes, std::byte{0x5a})).data();
  }
  /// The bytes arrive only when they are waited for, so that a missing wait shows.
  const std::byte* download_later(int turn, Pinned kind, const void* from, std::size_t bytes) override {
    const auto* first = static_cast<const std::byte*>(from);
    return copies_.emplace_back(reserve_pinned(turn, kind, bytes), std::vector(first, first + bytes)).first;
  }
  void mark(int turn) override { marks_.at(turn) = arrived_ + copies_.size(); }
  void wait_for(int turn) override {
    count_wait();
    for (; arrived_ < marks_.at(turn); ++arrived_, copies_.pop_front())
      std::ranges::copy(copies_.front().second, copies_.front().first);
  }

  Kernel quadratic_kernel(bool single, bool wide) override {
    constexpr int kWide = wide_trajectories(1);
    if (single) return wide ? &kQuadratic<float, kWide> : &kQuadratic<float, 1>;
    return wide ? &kQuadratic<double, kWide> : &kQuadratic<double, 1>;
  }

  Kernel compile(const std::string& source) override {
    static std::map<std::string, HostKernel> kernels;
    if (!kernels.contains(source)) kernels[source] = compile_for_host(source);
    return &kernels[source];
  }

  Kernel functor_kernel(int (*find)(CompiledGradient::Kernel, void**), CompiledGradient::Kernel which) override {
    void* kernel = nullptr;
    find(which, &kernel);
    return kernel;
  }

  void launch(Kernel kernel, std::int64_t threads, const StepLaunch& launch, const void* functor) override {
    warp.body = [&] { (*static_cast<const HostKernel*>(kernel))(launch, functor); };
    for (i64 first = 0; first < in_whole_blocks(threads); first += kWarpSize) run_warp(first);
  }

  void fold(const FoldLaunch& fold) override {
    for (warp.thread = 0; warp.thread < in_whole_blocks(fold.rows_out() * fold.columns); ++warp.thread) fold_rows(fold);
  }

  void select_survivors(const StateTable& state, std::int64_t cells, u32* out) override {
    for (u32 entry = 0; entry < cells * state.trajectories; ++entry) {
      if (state.exit_taken(entry / state.trajectories, entry % state.trajectories) < 0) *out++ = entry;
    }
  }

  void sketch(const SketchLaunch& launch) override {
    warp.body = [&] { run_sketch_pass(launch); };
    for (i64 first = 0; first < in_whole_blocks(launch.threads()); first += kWarpSize) run_warp(first);
  }

 private:
  static i64 in_whole_blocks(i64 threads) {
    return (threads + kThreadsPerBlock - 1) / kThreadsPerBlock * kThreadsPerBlock;
  }

  void count_wait() {
    if (downloads_left_-- <= 0)
      throw GpuFailure(spec_.gpu.number, fmt::format("card {} broke", spec_.gpu.number), "mend it");
  }

  std::map<std::pair<int, Pinned>, std::vector<std::byte>> pinned_;
  std::deque<std::pair<std::byte*, std::vector<std::byte>>> copies_;
  std::size_t arrived_ = 0;
  std::array<std::size_t, kTurns> marks_{};
  Spec spec_;
  std::int64_t downloads_left_;
  std::map<Buffer, std::vector<std::byte>> buffers_;
};

}  // namespace

std::shared_ptr<Device> emulated_device(int multiprocessors, std::int64_t memory_bytes, int float64_slowdown) {
  return std::make_shared<EmulatedDevice>(
      Device::Spec{{0, "emulator", 90, multiprocessors, memory_bytes}, float64_slowdown});
}

std::shared_ptr<Device> failing_device(int number, std::int64_t downloads) {
  return std::make_shared<EmulatedDevice>(Device::Spec{{number, fmt::format("card {}", number), 90, 1, 1 << 17}},
                                          downloads);
}

}  // namespace jostle::test

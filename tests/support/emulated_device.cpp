#include "tests/support/emulated_device.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <utility>

#include "kernels/cuda/fold.hpp"
#include "kernels/cuda/lag_products.hpp"
#include "kernels/cuda/momentum_model.hpp"
#include "kernels/cuda/sketching.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::cuda {
namespace {

/// Each thread is a coroutine that runs until it waits at a barrier.
struct Threads {
  static constexpr std::size_t kMost = 1024, kStackBytes = 1 << 18;

  std::jmp_buf scheduler{};
  std::array<std::jmp_buf, kMost> waiting{};
  std::unique_ptr<char[]> stacks = std::make_unique_for_overwrite<char[]>(kMost * kStackBytes);
  std::array<double, kMost> offered{};
  std::array<bool, kMost> has_started{}, has_finished{};
  /// By a group's size and number.
  std::map<std::pair<int, i64>, i64> arrivals;
  bool has_moved = false;
  std::function<void()> body;
  i64 thread = 0, block_size = kThreadsPerBlock;
};

thread_local Threads warp;

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp): swapcontext makes a system call each time.
void run_thread_until_it_waits() {
  if (setjmp(warp.scheduler) != 0) return;
  const u32 place = index_in_block();
  if (std::exchange(warp.has_started.at(place), true)) std::longjmp(warp.waiting.at(place), 1);
  static thread_local ucontext_t start;
  getcontext(&start);
  start.uc_stack = {.ss_sp = &warp.stacks[place * Threads::kStackBytes], .ss_size = Threads::kStackBytes};
  const auto run_to_the_end = [] {
    warp.body();
    warp.has_finished.at(index_in_block()) = warp.has_moved = true;
    std::longjmp(warp.scheduler, 1);
  };
  makecontext(&start, run_to_the_end, 0);
  setcontext(&start);
}

void wait_for_next_turn() {
  if (setjmp(warp.waiting.at(index_in_block())) == 0) std::longjmp(warp.scheduler, 1);
}
// NOLINTEND(modernize-avoid-setjmp-longjmp)

void run_together(i64 first_thread, int count) {
  warp.arrivals.clear();
  const auto place_of = [&](int i) { return (first_thread + i) % warp.block_size; };
  for (int i = 0; i < count; ++i) warp.has_started.at(place_of(i)) = warp.has_finished.at(place_of(i)) = false;
  // Every other time they run backwards, so that a missing barrier shows whichever way the data flows.
  const int order = first_thread / count % 2 == 0 ? 0 : count - 1;
  for (int running = count; running > 0;) {
    warp.has_moved = false;
    for (int i = 0; i < count; ++i) {
      if (warp.has_finished.at(place_of(i ^ order))) continue;
      warp.thread = first_thread + (i ^ order);
      run_thread_until_it_waits();
      running -= warp.has_finished.at(index_in_block()) ? 1 : 0;
    }
    if (!warp.has_moved) throw std::logic_error("some threads left while others waited at a barrier");
  }
}

std::vector<double> exchange(int size, double value) {
  warp.offered.at(index_in_block()) = value;
  sync_group(size);
  const auto* first = warp.offered.begin() + i64{index_in_block()} / size * size;
  std::vector<double> all(first, first + size);
  sync_group(size);
  return all;
}

}  // namespace

u32 block_index() { return static_cast<u32>(warp.thread / warp.block_size); }
u32 index_in_block() { return static_cast<u32>(warp.thread % warp.block_size); }

void sync_group(int size) {
  i64& arrivals = warp.arrivals[{size, index_in_block() / size}];
  const i64 all_arrived = (arrivals++ / size + 1) * size;
  warp.has_moved = true;
  do {
    wait_for_next_turn();
  } while (arrivals < all_arrived);
}

void sync_warp() { sync_group(kWarpSize); }
bool all_in_group(int size, bool holds) { return !std::ranges::contains(exchange(size, holds ? 1 : 0), 0); }
bool all_in_warp(bool holds) { return all_in_group(kWarpSize, holds); }
double double_from_member(int size, double value, int member) { return exchange(size, value).at(member); }
u64 from_lane_above(u64 value, int distance) {
  return model::bits_as<u64>(from_lane_above(model::bits_as<double>(value), distance));
}
float from_lane_above(float value, int distance) {
  return static_cast<float>(from_lane_above(double{value}, distance));
}
double from_lane_above(double value, int distance) {
  const auto lane = static_cast<int>(warp.thread % kWarpSize);
  return double_from_member(kWarpSize, value, lane + distance < kWarpSize ? lane + distance : lane);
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
    const auto block = static_cast<int>(launch.threads_per_block);
    if (block > 0) warp.block_size = block;
    // Only teams and densities wait for other warps.
    const int together = block > 0 ? block : (launch.trace_sinks.axis_count > 0 ? kThreadsPerBlock : kWarpSize);
    for (i64 first = 0; first < (block > 0 ? threads : in_whole_blocks(threads)); first += together)
      run_together(first, together);
    warp.block_size = kThreadsPerBlock;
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
    for (i64 first = 0; first < in_whole_blocks(launch.threads()); first += kWarpSize) run_together(first, kWarpSize);
  }

  void correlate(const LagSlice& slice) override {
    for (warp.thread = 0; warp.thread < in_whole_blocks(threads_for_products(slice)); ++warp.thread)
      add_lag_products(slice);
    for (warp.thread = 0; warp.thread < in_whole_blocks(slice.cells * slice.state.trajectories); ++warp.thread)
      finish_lags(slice);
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

// Device on a real GPU, through the runtime API alone, so that nothing links to the driver.
#include <cuda.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

#include "host/backends/cuda/compiler/machine_code.hpp"
#include "host/backends/cuda/device.hpp"
#include "host/backends/cuda/failures.hpp"
#include "host/backends/interface/runner.hpp"
#include "host/support/text.hpp"
#include "kernels/cuda/lag_products.hpp"
#include "kernels/cuda/precompiled.cuh"
#include "kernels/cuda/survivors.cuh"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {
namespace {

/// The process that first called CUDA. A child that was forked after that cannot use it.
std::atomic<pid_t> owner{0};
std::atomic<bool> started{false};

template <class Function>
Function driver_function(const char* name, const Gpu& gpu) {
  void* address = nullptr;
  // Asking for the toolkit's own version would fail on a driver of an earlier minor release.
  check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault), gpu, "starting");
  return reinterpret_cast<Function>(address);
}

/// Leaves the calling thread on the GPU that it was on, or on none. It restores the context rather than the device
/// number, since cudaSetDevice(0) would create a context on card 0 for a thread that had none.
class OnDevice {
 public:
  explicit OnDevice(const Gpu& gpu) {
    static const auto get_context = driver_function<decltype(&cuCtxGetCurrent)>("cuCtxGetCurrent", gpu);
    static const auto set_context = driver_function<decltype(&cuCtxSetCurrent)>("cuCtxSetCurrent", gpu);
    restore_ = set_context;
    get_context(&callers_);
    const cudaError_t status = cudaSetDevice(gpu.number);
    if (status != cudaSuccess) restore_(callers_);
    check(status, gpu, "starting");
  }
  ~OnDevice() { restore_(callers_); }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

 private:
  decltype(&cuCtxSetCurrent) restore_;
  CUcontext callers_ = nullptr;
};

/// Reused memory hides an overrun or a stale read from compute-sanitizer and its like.
bool wants_fresh_buffers() { return std::getenv("JOSTLE_FRESH_GPU_BUFFERS") != nullptr; }

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(Spec spec) : spec_(std::move(spec)) {}

  /// Apart from the constructor, so that close() can undo a part of it.
  void open() {
    check_not_too_old(gpu());
    const OnDevice on(gpu());
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, precompiled_fold()), "loading kernels");
    check(cudaHostRegister(context_marker_.data(), context_marker_.size(), cudaHostRegisterDefault), "starting");
    registered_ = true;
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "starting");
    for (Turn& turn : turns_) {
      check(cudaEventCreateWithFlags(&turn.sleeping, cudaEventDisableTiming | cudaEventBlockingSync), "starting");
      check(cudaEventCreateWithFlags(&turn.spinning, cudaEventDisableTiming), "starting");
    }
    is_open_ = true;
  }

  /// Gives back what it holds. After a fault these calls fail too, and then there is nothing more to do.
  void close() noexcept {
    if (!registered_) return;
    try {
      const OnDevice on(gpu());
      if (stream_ != nullptr) cudaStreamSynchronize(stream_);
      for (const Allocation& buffer : buffers_) cudaFree(buffer.address);
      for (const Turn& turn : turns_) {
        for (const Allocation& pinned : turn.pinned) cudaFreeHost(pinned.address);
        for (cudaEvent_t event : {turn.sleeping, turn.spinning}) {
          if (event != nullptr) cudaEventDestroy(event);
        }
      }
      if (stream_ != nullptr) cudaStreamDestroy(stream_);
      cudaHostUnregister(context_marker_.data());
      cudaGetLastError();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the context is gone, and its memory with it
    }
  }

  /// A host program's cudaDeviceReset destroys the stream and the buffers, and also forgets the registered memory.
  [[nodiscard]] bool was_reset() {
    const OnDevice on(gpu());
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, context_marker_.data()), "starting");
    return attributes.type != cudaMemoryTypeHost;
  }

  /// Waits for the work of a run that ended early, which could still read or write pinned memory. Returns whether
  /// another run can use this.
  bool settle() noexcept {
    if (!is_open_ || failed_) return false;
    try {
      if (is_busy_) synchronize();
    } catch (const std::exception&) {
      return false;
    }
    return true;
  }

  [[nodiscard]] const Spec& spec() const override { return spec_; }

  std::byte* reserve(Buffer buffer, std::size_t bytes) override {
    Allocation& memory = buffers_.at(static_cast<std::size_t>(buffer));
    if (memory.bytes < bytes || wants_fresh_buffers()) {
      // Under an exit, slices keep growing, and freeing waits for the whole card.
      if (!wants_fresh_buffers()) bytes = std::max(bytes, 2 * memory.bytes);
      const OnDevice on(gpu());
      if (memory.address != nullptr) {
        check(cudaStreamSynchronize(stream_), "running");
        check(cudaFree(std::exchange(memory, {}).address), "freeing memory");
      }
      check(cudaMalloc(&memory.address, bytes), "allocating memory");
      memory.bytes = bytes;
    }
    return static_cast<std::byte*>(memory.address);
  }

  void fill(void* to, unsigned char byte, std::size_t bytes) override {
    const OnDevice on(gpu());
    check(cudaMemsetAsync(to, byte, bytes, stream_), "clearing memory");
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    const OnDevice on(gpu());
    is_busy_ = true;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_), "copying to it");
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    const OnDevice on(gpu());
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_), "running");
    synchronize();
  }

  std::byte* reserve_pinned(int turn, Pinned kind, std::size_t bytes) override {
    Allocation& memory = turns_.at(turn).pinned.at(static_cast<std::size_t>(kind));
    if (memory.bytes < bytes) {
      // Pinning is slow, so there is room for slices that are a little larger.
      const std::size_t roomy = std::max<std::size_t>(bytes + bytes / 4, 1 << 16);
      const OnDevice on(gpu());
      if (memory.address != nullptr) check(cudaFreeHost(std::exchange(memory, {}).address), "freeing memory");
      check(cudaHostAlloc(&memory.address, roomy, cudaHostAllocDefault), "allocating memory");
      memory.bytes = roomy;
    }
    return static_cast<std::byte*>(memory.address);
  }

  const std::byte* download_later(int turn, Pinned kind, const void* from, std::size_t bytes) override {
    std::byte* to = reserve_pinned(turn, kind, bytes);
    const OnDevice on(gpu());
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_), "running");
    return to;
  }

  void mark(int turn) override {
    const OnDevice on(gpu());
    Turn& own = turns_.at(last_marked_ = turn);
    own.marked = long_launch_queued_ ? own.sleeping : own.spinning;
    check(cudaEventRecord(own.marked, stream_), "running");
  }

  void wait_for(int turn) override {
    const OnDevice on(gpu());
    check(cudaEventSynchronize(turns_.at(turn).marked), "running");
    if (turn == last_marked_) is_busy_ = long_launch_queued_ = false;
  }

  Kernel quadratic_kernel(bool single, bool wide) override { return precompiled_quadratic(single, wide); }

  Kernel compile(const std::string& source) override {
    // A library belongs to no context, so cards of one architecture share it.
    static std::mutex mutex;
    static std::map<std::pair<int, std::string>, cudaKernel_t> kernels;
    const std::scoped_lock lock(mutex);
    cudaKernel_t& kernel = kernels[{gpu().architecture, source}];
    if (kernel != nullptr) return kernel;
    const char* code = nullptr;
    try {
      code = machine_code(source, gpu().architecture).data();
    } catch (const Failure& failure) {
      fail(gpu(), fmt::format("has no kernel: {}", failure.what()));
    }
    const OnDevice on(gpu());
    cudaLibrary_t library = nullptr;
    check(cudaLibraryLoadData(&library, code, nullptr, nullptr, 0, nullptr, nullptr, 0), "loading a kernel");
    check(cudaLibraryGetKernel(&kernel, library, "steps"), "loading a kernel");
    return kernel;
  }

  Kernel functor_kernel(int (*find)(CompiledGradient::Kernel, void**), CompiledGradient::Kernel which) override {
    const OnDevice on(gpu());
    void* kernel = nullptr;
    check_functor_kernel(static_cast<cudaError_t>(find(which, &kernel)), gpu());
    return kernel;
  }

  void launch(Kernel kernel, std::int64_t threads, const StepLaunch& launch, const void* functor) override {
    // About a millisecond, beside which waking a sleeping thread costs little.
    constexpr double kLongThreadTicks = 1e7;
    const auto ticks = static_cast<double>(launch.end_tick - launch.first_tick);
    long_launch_queued_ |= ticks * std::max(static_cast<double>(threads), 2048.0) > kLongThreadTicks;
    // The built-in gradient is an empty struct, whose one byte may be anything.
    start(kernel, threads, {&launch, functor != nullptr ? functor : &launch},
          launch.threads_per_block == 0 ? kThreadsPerBlock : launch.threads_per_block);
  }

  void fold(const FoldLaunch& fold) override { start(precompiled_fold(), fold.rows_out() * fold.columns, {&fold}); }

  void select_survivors(const StateTable& state, std::int64_t cells, u32* out) override {
    const OnDevice on(gpu());
    std::size_t bytes = 0;
    check(cuda::select_survivors(nullptr, bytes, state, cells, out, stream_), "packing survivors");
    void* scratch = reserve(Buffer::selecting, bytes);
    check(cuda::select_survivors(scratch, bytes, state, cells, out, stream_), "packing survivors");
  }

  void sketch(const SketchLaunch& launch) override { start(precompiled_sketch(), launch.threads(), {&launch}); }

  void correlate(const LagSlice& slice) override {
    start(precompiled_lag_products(), threads_for_products(slice), {&slice});
    start(precompiled_finish_lags(), slice.cells * slice.state.trajectories, {&slice});
  }

  void start(const void* kernel, std::int64_t threads, std::array<const void*, 2> arguments,
             unsigned threads_per_block = kThreadsPerBlock) {
    const OnDevice on(gpu());
    const auto blocks = static_cast<unsigned>((threads + threads_per_block - 1) / threads_per_block);
    check(cudaLaunchKernel(kernel, blocks, threads_per_block, const_cast<void**>(arguments.data()), 0, stream_),
          "launching a kernel");
  }

 private:
  struct Allocation {
    void* address = nullptr;
    std::size_t bytes = 0;
  };

  struct Turn {
    /// Spinning would take a core that another rank or the CPU's runners may need, so a long wait sleeps.
    cudaEvent_t sleeping = nullptr, spinning = nullptr, marked = nullptr;
    std::array<Allocation, static_cast<std::size_t>(Pinned::count)> pinned{};
  };

  [[nodiscard]] const Gpu& gpu() const { return spec_.gpu; }

  void synchronize() {
    const OnDevice on(gpu());
    check(cudaStreamSynchronize(stream_), "running");
    is_busy_ = false;
  }

  void check(cudaError_t status, std::string_view doing) {
    failed_ |= status != cudaSuccess;
    cuda::check(status, gpu(), doing);
  }

  alignas(4096) std::array<std::byte, 4096> context_marker_{};
  Spec spec_;
  cudaStream_t stream_ = nullptr;
  std::array<Turn, kTurns> turns_{};
  int last_marked_ = 0;
  std::array<Allocation, static_cast<std::size_t>(Buffer::count)> buffers_{};
  bool registered_ = false;
  bool is_open_ = false;
  bool is_busy_ = false;
  bool failed_ = false;
  bool long_launch_queued_ = false;
};

GpuList list_gpus() {
  const auto none = [](std::string why) {
    cudaGetLastError();
    return GpuList{{}, std::move(why)};
  };
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver)
    return none(fmt::format("there is no NVIDIA driver, or it is too old for CUDA {}", CUDART_VERSION / 1000));
  if (status == cudaErrorNoDevice) return none("CUDA sees no GPU; CUDA_VISIBLE_DEVICES may hide them");
  GpuList found;
  for (int number = 0; number < count && status == cudaSuccess; ++number) {
    cudaDeviceProp card{};
    status = cudaGetDeviceProperties(&card, number);
    found.gpus.push_back({number, card.name, card.major * 10 + card.minor, card.multiProcessorCount,
                          static_cast<std::int64_t>(card.totalGlobalMem)});
    if (status == cudaSuccess) {
      status = cudaDeviceGetAttribute(&found.float64_slowdowns.emplace_back(),
                                      cudaDevAttrSingleToDoublePrecisionPerfRatio, number);
    }
    found.identities.push_back(
        fmt::format("{} {:02x}", card.name, fmt::join(std::as_bytes(std::span(card.uuid.bytes)), "")));
  }
  return status == cudaSuccess ? found : none(fmt::format("CUDA cannot start: {}", cudaGetErrorString(status)));
}

/// Streams and buffers are kept between calls, unless the card has failed. At exit CUDA may be gone before they are,
/// so those that are idle then are never freed.
std::shared_ptr<CudaDevice> borrow(int number) {
  static std::mutex mutex;
  static auto& idle = *new std::multimap<int, std::unique_ptr<CudaDevice>>;
  const GpuList found = find_gpus();
  check_device_number(found, number);
  const auto give_back = [number](CudaDevice* returned) {
    std::unique_ptr<CudaDevice> device(returned);
    if (!device->settle()) return device->close();
    const std::scoped_lock lock(mutex);
    idle.emplace(number, std::move(device));
  };
  const auto take_idle = [&] {
    const std::scoped_lock lock(mutex);
    auto entry = idle.extract(number);
    return entry ? std::move(entry.mapped()) : nullptr;
  };
  while (std::unique_ptr<CudaDevice> spare = take_idle()) {
    if (!spare->was_reset()) return {spare.release(), give_back};
  }
  std::shared_ptr<CudaDevice> device(new CudaDevice(found.spec(number)), give_back);
  device->open();
  started = true;
  return device;
}

}  // namespace

GpuList find_gpus() {
  pid_t first = 0;
  owner.compare_exchange_strong(first, getpid());
  static const GpuList found = list_gpus();
  if (owner != getpid() && !found.gpus.empty()) {
    return {{}, "this process was forked from one that had used CUDA; start workers with 'spawn' instead of 'fork'"};
  }
  return found;
}

bool is_started() { return started && owner == getpid(); }

std::shared_ptr<Device> open_device(int number) { return borrow(number); }

std::uint64_t count_wrong_square_roots(int number) {
  const std::shared_ptr<CudaDevice> device = borrow(number);
  std::uint64_t wrong = 0;
  void* total = device->reserve(Device::Buffer::totals, sizeof wrong);
  device->fill(total, 0, sizeof wrong);
  device->start(precompiled_square_root_check(), 1 << 24, {static_cast<const void*>(&total)});
  device->download(&wrong, total, sizeof wrong);
  return wrong;
}

}  // namespace jostle::cuda

// Device on a real GPU, through the runtime API alone, so that nothing links to the driver.
#include <cuda.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "jostle/errors.hpp"
#include "kernels/cuda/device.hpp"
#include "kernels/cuda/precompiled.cuh"
#include "kernels/cuda/sketch_columns.cuh"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {
namespace {

/// The process that first called CUDA. A child that was forked after that cannot use it.
std::atomic<pid_t> owner{0};
std::atomic<bool> started{false};

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess)
    throw Failure(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status));
}

template <class Function>
Function driver_function(const char* name) {
  void* address = nullptr;
  // Asking for the toolkit's own version would fail on a driver of an earlier minor release.
  check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault), "starting");
  return reinterpret_cast<Function>(address);
}

/// Leaves the calling thread on the GPU that it was on. It restores the context rather than the device number, since
/// cudaSetDevice(0) would create a context on card 0 for a thread that had none.
class OnDevice {
 public:
  explicit OnDevice(int number) {
    static const auto get_context = driver_function<decltype(&cuCtxGetCurrent)>("cuCtxGetCurrent");
    static const auto set_context = driver_function<decltype(&cuCtxSetCurrent)>("cuCtxSetCurrent");
    restore_ = set_context;
    get_context(&callers_);
    check(cudaSetDevice(number), "choosing a GPU");
  }
  ~OnDevice() {
    if (callers_ != nullptr) restore_(callers_);
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

 private:
  decltype(&cuCtxSetCurrent) restore_;
  CUcontext callers_ = nullptr;
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(const Gpu& gpu) : spec_{gpu} {
    const OnDevice on(gpu.number);
    cudaFuncAttributes attributes{};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, precompiled_fold());
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
      throw Failure("this build is for the GPU architectures " JOSTLE_CUDA_ARCHITECTURES ", and " + gpu.name + " is " +
                    std::to_string(gpu.architecture) +
                    "; rebuild with -DCMAKE_CUDA_ARCHITECTURES=" + std::to_string(gpu.architecture));
    }
    check(status, "loading kernels");
    check(cudaDeviceGetAttribute(&spec_.float64_slowdown, cudaDevAttrSingleToDoublePrecisionPerfRatio, gpu.number),
          "describing a GPU");
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
  }

  [[nodiscard]] const Spec& spec() const override { return spec_; }

  std::byte* reserve(Buffer buffer, std::size_t bytes) override {
    thrust::device_vector<char>& memory = buffers_.at(static_cast<std::size_t>(buffer));
    if (memory.size() < bytes) {
      const OnDevice on(spec_.gpu.number);
      check(cudaStreamSynchronize(stream_), "running");
      thrust::device_vector<char>().swap(memory);
      try {
        memory.resize(bytes);
      } catch (const std::bad_alloc&) {
        throw Failure(spec_.gpu.name + " has no room for " + std::to_string(bytes >> 20) +
                      " MiB more; is another program using it?");
      }
    }
    return reinterpret_cast<std::byte*>(thrust::raw_pointer_cast(memory.data()));
  }

  void fill(void* to, unsigned char byte, std::size_t bytes) override {
    const OnDevice on(spec_.gpu.number);
    check(cudaMemsetAsync(to, byte, bytes, stream_), "clearing memory");
  }

  /// From pageable memory, the copy has left `from` by the time that the call returns.
  void upload(void* to, const void* from, std::size_t bytes) override {
    const OnDevice on(spec_.gpu.number);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_), "copying to the GPU");
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    const OnDevice on(spec_.gpu.number);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_), "running");
    check(cudaStreamSynchronize(stream_), "running");
  }

  Kernel quadratic_kernel(bool single, bool wide) override { return precompiled_quadratic(single, wide); }

  Kernel compile(const std::string& source) override {
    // A library belongs to no context, so cards of one architecture share it.
    static std::mutex mutex;
    static std::map<std::pair<int, std::string>, cudaKernel_t> kernels;
    const std::scoped_lock lock(mutex);
    cudaKernel_t& kernel = kernels[{spec_.gpu.architecture, source}];
    if (kernel == nullptr) {
      const OnDevice on(spec_.gpu.number);
      cudaLibrary_t library = nullptr;
      const std::vector<char> cubin = compile_to_cubin(source, spec_.gpu.architecture);
      check(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0), "loading a kernel");
      check(cudaLibraryGetKernel(&kernel, library, "steps"), "loading a kernel");
    }
    return kernel;
  }

  void launch(Kernel kernel, std::int64_t threads, const StepLaunch& launch, const void* functor) override {
    // The built-in gradient is an empty struct, whose one byte may be anything.
    start(kernel, threads, {&launch, functor != nullptr ? functor : &launch});
  }

  void fold(const FoldLaunch& fold) override { start(precompiled_fold(), fold.rows_out() * fold.columns, {&fold}); }

  std::vector<Sketch> sketch(const u64* keys, std::int64_t columns, std::int64_t trajectories) override {
    const OnDevice on(spec_.gpu.number);
    check(cudaStreamSynchronize(stream_), "running");
    return sketch_columns<thrust::device_vector>(thrust::device, keys, columns, trajectories);
  }

  void start(const void* kernel, std::int64_t threads, std::array<const void*, 2> arguments) {
    const OnDevice on(spec_.gpu.number);
    const auto blocks = static_cast<unsigned>((threads + kBlockSize - 1) / kBlockSize);
    check(cudaLaunchKernel(kernel, blocks, kBlockSize, const_cast<void**>(arguments.data()), 0, stream_),
          "launching a kernel");
  }

 private:
  Spec spec_;
  cudaStream_t stream_ = nullptr;
  std::array<thrust::device_vector<char>, static_cast<std::size_t>(Buffer::count)> buffers_;
};

Census take_census() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    return {{}, "there is no NVIDIA driver, or it is too old for CUDA " + std::to_string(CUDART_VERSION / 1000)};
  }
  if (status == cudaErrorNoDevice) return {{}, "CUDA sees no GPU; CUDA_VISIBLE_DEVICES may hide them"};
  if (status != cudaSuccess) return {{}, std::string("CUDA cannot start: ") + cudaGetErrorString(status)};
  Census census;
  for (int number = 0; number < count; ++number) {
    cudaDeviceProp card{};
    check(cudaGetDeviceProperties(&card, number), "describing a GPU");
    census.gpus.push_back({number, card.name, card.major * 10 + card.minor, card.multiProcessorCount,
                           static_cast<std::int64_t>(card.totalGlobalMem)});
  }
  return census;
}

/// Streams and buffers are kept between calls, and are never freed: at exit, CUDA may be gone before they are.
std::shared_ptr<CudaDevice> borrow(int number) {
  static std::mutex mutex;
  static auto& idle = *new std::multimap<int, CudaDevice*>;
  const Census census = find_gpus();
  if (census.gpus.empty()) throw Failure("the cuda back end is not available: " + census.why_none);
  if (number < 0 || number >= std::ssize(census.gpus)) {
    throw InvalidInput("device is " + std::to_string(number) + "; it must be from 0 to " +
                       std::to_string(census.gpus.size() - 1));
  }
  const std::scoped_lock lock(mutex);
  const auto spare = idle.extract(number);
  CudaDevice* device = spare ? spare.mapped() : new CudaDevice(census.gpus[number]);
  started = true;
  return {device, [number](CudaDevice* returned) {
            const std::scoped_lock returning(mutex);
            idle.emplace(number, returned);
          }};
}

}  // namespace

Census find_gpus() {
  pid_t first = 0;
  owner.compare_exchange_strong(first, getpid());
  static const Census census = take_census();
  if (owner != getpid() && !census.gpus.empty()) {
    return {{}, "this process was forked from one that had used CUDA; start workers with 'spawn' instead of 'fork'"};
  }
  return census;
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

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "jostle/api.hpp"

namespace jostle {

enum class Backend : std::uint8_t {
  /// The GPU when there is one and the job outweighs its start-up; otherwise `cpu`. If a GPU fails, another or
  /// the CPU takes over.
  automatic,
  /// A scalar loop and a recursive merge: slow, and short enough to check by eye.
  reference,
  cpu,
  cuda,
};

/// CUDA device numbers. A card may be listed twice.
struct Devices {
  /// The first that works or, under MPI, the rank's own.
  Devices() = default;
  Devices(int number) : numbers{number} {}
  Devices(std::initializer_list<int> list) : numbers(list) {}
  static Devices all() {
    Devices devices;
    devices.every = true;
    return devices;
  }

  std::vector<int> numbers;
  bool every = false;
};

struct Progress {
  /// From 0 to 1, work that a checkpoint held included.
  double fraction = 0;
  double seconds_elapsed = 0;
  /// At the pace so far.
  double seconds_left = 0;
};

/// Everything that cannot change the answer.
struct Execution {
  Backend backend = Backend::automatic;
  /// 0 uses every core that the process may run on.
  int threads = 0;
  Devices device{};
  /// Called on the calling thread, some ten times a second and once at the end. It may throw to end the run.
  std::function<void(const Progress&)> progress{};
  std::stop_token stop_token{};
  /// Work is saved here now and then and when the run is stopped, and taken up from here if the file exists.
  std::filesystem::path checkpoint{};
  double checkpoint_every = 60;
  /// A .npy file for each trajectory's last state and stopping step.
  std::filesystem::path final{};
  /// Holds the same in Result::final.
  bool keep_final = false;
  /// Told, on the calling thread, of what does not end the run: an option that has no effect, or a checkpoint that
  /// could not be saved. If it is empty, these go to standard error.
  std::function<void(const std::string&)> warn{};
};

struct Gpu {
  int number = 0;
  std::string name;
  /// 90 for compute capability 9.0.
  int architecture = 0;
  int multiprocessors = 0;
  std::int64_t memory_bytes = 0;
};

struct Machine {
  int threads = 0;
  /// The instruction sets that this processor can run, with the one that `cpu` uses first.
  std::vector<std::string> simd_targets;
  std::vector<Gpu> gpus;
  /// Empty if there are GPUs.
  std::string why_no_gpu;
};

JOSTLE_API Machine devices();

}  // namespace jostle

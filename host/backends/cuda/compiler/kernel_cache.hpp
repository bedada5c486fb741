// Compiled kernels on disk, for later processes. No fault in it costs more than a compile.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace jostle::cuda {

/// A key is all that shapes the code. Any number of processes may use one folder at once.
class KernelCache {
 public:
  /// An empty folder name stores nothing.
  explicit KernelCache(std::filesystem::path folder = users_folder(), std::uintmax_t most_bytes = 1 << 28)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  static std::filesystem::path users_folder();

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  /// Makes room by removing those that were used longest ago.
  void store(std::string_view key, std::string_view code) const;

 private:
  [[nodiscard]] std::filesystem::path file_of(std::string_view key) const;
  void remove_oldest() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace jostle::cuda

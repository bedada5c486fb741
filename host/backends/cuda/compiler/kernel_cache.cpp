// A file is a checksum of the rest, the whole key, a zero byte and the code. So a damaged file, or one whose name
// another key happens to share, is only a miss.
#include "host/backends/cuda/compiler/kernel_cache.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "host/support/encoding.hpp"
#include "host/support/file_io.hpp"

namespace jostle::cuda {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kChecksumDigits = 8;

std::string checksum_text(std::string_view bytes) { return fmt::format("{:08x}", checksum(bytes)); }

fs::path absolute_path_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr && *text == '/' ? text : "";
}

/// What is in it gets run, so no one else may be able to write there.
bool is_private(const fs::path& folder) {
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

fs::path KernelCache::users_folder() {
  if (const fs::path named = absolute_path_in("XDG_CACHE_HOME"); !named.empty()) return named / "jostle/kernels";
  const fs::path home = absolute_path_in("HOME");
  return home.empty() ? home : home / ".cache/jostle/kernels";
}

fs::path KernelCache::file_of(std::string_view key) const {
  return folder_ / fmt::format("{}-{:x}.kernel", checksum_text(key), key.size());
}

std::optional<std::string> KernelCache::find(std::string_view key) const {
  const fs::path file = file_of(key);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  const std::size_t code_begins = kChecksumDigits + key.size() + 1;
  if (!is_private(folder_) || error || size > most_bytes_) return std::nullopt;
  const std::string text = read_opening(file, size);
  if (text.size() < code_begins) return std::nullopt;
  const std::string_view rest = std::string_view(text).substr(kChecksumDigits);
  if (!text.starts_with(checksum_text(rest)) || !rest.starts_with(key) || rest[key.size()] != '\0') return std::nullopt;
  fs::last_write_time(file, fs::file_time_type::clock::now(), error);
  return text.substr(code_begins);
}

void KernelCache::store(std::string_view key, std::string_view code) const {
  if (folder_.empty()) return;
  try {
    if (fs::create_directories(folder_)) fs::permissions(folder_, fs::perms::owner_all);
    if (!is_private(folder_)) return;
    const std::string rest = std::string(key).append(1, '\0').append(code);
    Replacement file;
    file.write(file_of(key), [&](const TextSink& write) { write(checksum_text(rest) + rest); });
    file.commit();
    remove_oldest();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next process compiles again
  }
}

void KernelCache::remove_oldest() const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    // Another process may have just removed it.
    std::error_code gone;
    const Entry entry{file.last_write_time(gone), file.file_size(gone), file.path()};
    if (!gone) entries.push_back(entry);
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > most_bytes_) fs::remove(entry.path);
  }
}

}  // namespace jostle::cuda

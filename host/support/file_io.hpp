// Reading and writing whole files, with errors that name the file and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace jostle {

/// Takes text in pieces, so that a large table is never in memory whole.
using TextSink = std::function<void(std::string_view)>;

class OpenFile {
 public:
  /// `shown` is the name that messages use. A file that is created is no easier to read than one of that name.
  OpenFile(const std::filesystem::path& path, int flags, std::filesystem::path shown);
  ~OpenFile();
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  /// Safe to call from several threads.
  void write_at(std::int64_t offset, std::string_view bytes) const;
  /// Takes the room now, where the file system can, so that other files cannot fill the disk first.
  void reserve(std::int64_t bytes) const;
  void resize(std::int64_t bytes) const;
  /// Returns once the contents are on the disk.
  void sync() const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path shown_;
  int descriptor_;
};

/// Keeps other runs from a file while this one depends on it. The system lets go of it however the process ends.
class FileLock {
 public:
  /// Throws InvalidInput if another run has it. An empty path locks nothing.
  explicit FileLock(const std::filesystem::path& path);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  std::filesystem::path lock_file_;
  int descriptor_ = -1;
};

/// Files that take their names together, once all are complete. Until then, what had those names is untouched.
class Replacement {
 public:
  Replacement() = default;
  ~Replacement();
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;

  void write(const std::filesystem::path& path, const std::function<void(const TextSink&)>& produce);
  void commit();

 private:
  struct Staged {
    std::filesystem::path temporary, target;
  };
  std::vector<Staged> staged_;
};

/// Follows a symbolic link, and keeps the permissions of a file that it replaces.
void move_into_place(const std::filesystem::path& from, const std::filesystem::path& to);
/// A name beside the file that `path` leads to, so that a rename stays on one file system.
std::filesystem::path beside(const std::filesystem::path& path, std::string_view suffix);

/// Up to this many bytes from the start, or nothing if there is no such file.
std::string read_opening(const std::filesystem::path& path, std::size_t bytes);

/// These throw InvalidInput.
std::string read_file(const std::filesystem::path& path);
void check_readable(const std::filesystem::path& path);
void check_writable(const std::filesystem::path& path);

std::string lower_extension(const std::filesystem::path& path);
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace jostle

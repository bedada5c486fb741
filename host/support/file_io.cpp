#include "host/support/file_io.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <sstream>
#include <system_error>

#include "host/support/text.hpp"

namespace jostle {
namespace fs = std::filesystem;
namespace {

std::string last_error() { return std::generic_category().message(errno); }

fs::path followed(const fs::path& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path real = fs::absolute(path, error);
  // weakly_canonical stops at a link whose target does not exist yet.
  for (int links = 0; links < kMostLinks && fs::is_symlink(real, error); ++links)
    real = real.parent_path() / fs::read_symlink(real, error);
  real = fs::weakly_canonical(real, error);
  return error ? path : real;
}

mode_t mode_for(const fs::path& replaced) {
  struct stat old{};
  return ::stat(replaced.c_str(), &old) == 0 ? old.st_mode & 0666 : 0666;
}

/// Some file systems refuse this, and the file itself is safe by then, so it cannot fail.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

OpenFile::OpenFile(const fs::path& path, int flags, fs::path shown)
    : shown_(std::move(shown)), descriptor_(::open(path.c_str(), flags | O_CLOEXEC, mode_for(shown_))) {
  if (descriptor_ < 0) fail();
}

OpenFile::~OpenFile() { ::close(descriptor_); }

void OpenFile::write_at(std::int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail();
    bytes.remove_prefix(written);
    offset += written;
  }
}

void OpenFile::reserve(std::int64_t bytes) const {
  if (::fallocate(descriptor_, 0, 0, bytes) != 0 && errno != EOPNOTSUPP && errno != EINTR) fail();
}

void OpenFile::resize(std::int64_t bytes) const {
  if (::ftruncate(descriptor_, bytes) != 0) fail();
}

void OpenFile::sync() const {
  if (::fdatasync(descriptor_) != 0) fail();
}

void OpenFile::fail() const { throw Failure(fmt::format("cannot write {}: {}", shown_.string(), last_error())); }

FileLock::FileLock(const fs::path& path) {
  if (path.empty()) return;
  lock_file_ = beside(path, ".jostle-lock");
  // Its holder removes the file as it lets go, so one that was opened just before that is opened again.
  for (struct stat held{}; held.st_nlink == 0; ::fstat(descriptor_, &held)) {
    if (descriptor_ >= 0) ::close(descriptor_);
    descriptor_ = ::open(lock_file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    // A full disk, or a file system without locks, is no reason not to run.
    if (descriptor_ < 0) return;
    if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) continue;
    if (errno != EWOULDBLOCK) return;
    ::close(descriptor_);
    refuse("another run is writing {}; wait for it to end, or give this one another name", path.string());
  }
}

FileLock::~FileLock() {
  if (descriptor_ < 0) return;
  ::unlink(lock_file_.c_str());
  ::close(descriptor_);
}

Replacement::~Replacement() {
  std::error_code ignored;
  for (const Staged& file : staged_) fs::remove(file.temporary, ignored);
}

void Replacement::write(const fs::path& path, const std::function<void(const TextSink&)>& produce) {
  staged_.push_back({beside(path, fmt::format(".{:08x}.tmp", std::random_device()())), path});
  const OpenFile file(staged_.back().temporary, O_WRONLY | O_CREAT | O_EXCL, path);
  std::int64_t size = 0;
  produce([&](std::string_view text) {
    file.write_at(size, text);
    size += std::ssize(text);
  });
  file.sync();
}

void Replacement::commit() {
  for (const Staged& file : staged_) move_into_place(file.temporary, file.target);
  staged_.clear();
}

void move_into_place(const fs::path& from, const fs::path& to) {
  std::error_code error;
  if (const fs::file_status old = fs::status(to, error); fs::exists(old))
    fs::permissions(from, old.permissions(), error);
  fs::rename(from, followed(to), error);
  if (error) throw Failure(fmt::format("cannot write {}: {}", to.string(), error.message()));
  sync_folder(followed(to).parent_path());
}

fs::path beside(const fs::path& path, std::string_view suffix) {
  constexpr std::size_t kLongestStem = 200;  // names end at 255 bytes
  const fs::path real = followed(path);
  return real.parent_path() / real.filename().string().substr(0, kLongestStem).append(suffix);
}

std::string read_opening(const fs::path& path, std::size_t bytes) {
  std::string opening(bytes, '\0');
  opening.resize(std::ifstream(path, std::ios::binary).read(opening.data(), std::ssize(opening)).gcount());
  return opening;
}

void check_readable(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) refuse("cannot read {}: it is a folder", path.string());
  if (::access(path.c_str(), R_OK) != 0) refuse("cannot read {}: {}", path.string(), last_error());
}

std::string read_file(const fs::path& path) {
  check_readable(path);
  const std::ifstream file(path, std::ios::binary);
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

void check_writable(const fs::path& path) {
  const fs::path real = followed(path);
  std::error_code error;
  if (!fs::is_directory(real.parent_path(), error)) {
    refuse("cannot write {}: the folder {} does not exist; create it first", path.string(),
           (fs::is_symlink(path, error) ? real : path).parent_path().string());
  }
  const fs::file_status status = fs::status(real, error);
  if (error && status.type() != fs::file_type::not_found) refuse("cannot write {}: {}", path.string(), error.message());
  if (fs::exists(status) && !fs::is_regular_file(status))
    refuse("cannot write {}: it is a folder or a device, not a file", path.string());
  if (::access(real.parent_path().c_str(), W_OK) != 0 || (fs::exists(status) && ::access(real.c_str(), W_OK) != 0)) {
    refuse("cannot write {}: {}", path.string(), last_error());
  }
}

std::string lower_extension(const fs::path& path) { return lower_case(path.extension().string()); }

bool is_same_file(const fs::path& a, const fs::path& b) {
  return !a.empty() && !b.empty() && followed(a) == followed(b);
}

}  // namespace jostle

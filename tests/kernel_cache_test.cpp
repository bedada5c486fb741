#include "host/backends/cuda/compiler/kernel_cache.hpp"

#include <fstream>
#include <thread>

#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

namespace fs = std::filesystem;
using cuda::KernelCache;
using namespace std::string_literals;

TEST(KernelCache, GivesBackWhatWasStoredUnderTheSameKeyAlone) {
  const Folder folder;
  const KernelCache cache(folder / "a/b");
  EXPECT_EQ(cache.find("key"), std::nullopt);
  cache.store("key", "co\0de"s);
  EXPECT_EQ(KernelCache(folder / "a/b").find("key"), "co\0de"s);
  EXPECT_EQ(cache.find("ke"), std::nullopt);
  EXPECT_EQ(fs::status(folder / "a/b").permissions(), fs::perms::owner_all);
  // These two have the same CRC-32.
  cache.store("buckeroo", "one");
  EXPECT_EQ(cache.find("plumless"), std::nullopt);
}

TEST(KernelCache, MissesAFileThatIsDamagedAnywhereAndThenMendsIt) {
  const Folder folder;
  const KernelCache cache(folder / "");
  cache.store("key", "code");
  const fs::path file = folder / folder.names().front();
  for (std::int64_t at = 0; std::cmp_less(at, fs::file_size(file)); ++at) {
    std::fstream(file, std::ios::in | std::ios::out).seekp(at).put('~');
    EXPECT_EQ(cache.find("key"), std::nullopt);
    fs::resize_file(file, at);
    EXPECT_EQ(cache.find("key"), std::nullopt);
    cache.store("key", "code");
    EXPECT_EQ(cache.find("key"), "code");
  }
}

TEST(KernelCache, ThatCannotBeWrittenOnlyMisses) {
  const Folder folder;
  std::ofstream(folder / "file") << "not a folder";
  for (const fs::path& place : {folder / "file" / "kernels", fs::path()}) {
    KernelCache(place).store("key", "code");
    EXPECT_EQ(KernelCache(place).find("key"), std::nullopt);
  }
}

TEST(KernelCache, ThatOthersCanWriteIsNotUsed) {
  const Folder folder;
  const KernelCache cache(folder / "kernels");
  cache.store("key", "code");
  fs::permissions(folder / "kernels", fs::perms::all);
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST(KernelCache, DropsWhatWasUsedLongestAgo) {
  const Folder folder;
  const KernelCache cache(folder / "", 2500);
  const std::string code(1000, 'c');
  cache.store("a", code);
  cache.store("b", code);
  for (const std::string& name : folder.names())
    fs::last_write_time(folder / name, fs::file_time_type::clock::now() - std::chrono::hours(1));
  EXPECT_EQ(cache.find("a"), code);
  cache.store("c", code);
  EXPECT_EQ(folder.names().size(), 2);
  EXPECT_EQ(cache.find("a"), code);
  EXPECT_EQ(cache.find("b"), std::nullopt);
}

TEST(KernelCache, NeverGivesWrongCodeToManyAtOnce) {
  const Folder folder;
  std::vector<std::jthread> users;
  for (int user = 0; user < 6; ++user) {
    users.emplace_back([&] {
      const KernelCache cache(folder / "kernels", 50'000);
      for (int round = 0; round < 30; ++round) {
        const std::string key(1, static_cast<char>('a' + round % 4));
        const std::string code(20'000, key[0]);
        EXPECT_EQ(cache.find(key).value_or(code), code);
        cache.store(key, code);
      }
    });
  }
}

}  // namespace
}  // namespace jostle::test

// Parts and checkpoints: a study, a shard and a ledger, in JSON with a checksum.
#pragma once

#include <filesystem>
#include <string>

#include "host/run/task.hpp"
#include "jostle/execution.hpp"

namespace jostle {

/// A file that has been read and found whole. Each member throws InvalidInput, naming the file.
class SavedWork {
 public:
  enum class Kind : std::uint8_t { part, checkpoint };

  SavedWork(const std::filesystem::path& path, Kind kind);

  [[nodiscard]] Study study() const;
  [[nodiscard]] const std::string& study_text() const { return study_; }
  [[nodiscard]] Shard shard() const { return shard_; }
  [[nodiscard]] bool writes_final() const { return writes_final_; }
  /// `other` names what the expected study belongs to.
  void require_study(const std::string& expected, std::string_view other) const;
  [[nodiscard]] Ledger ledger(Plan& plan) const;

 private:
  std::string name_, study_, data_;
  Shard shard_;
  bool writes_final_ = false;
};

/// What a checkpoint belongs to, besides its study.
struct RunIdentity {
  Shard shard;
  bool writes_final = false;
};

void save_part(const std::filesystem::path& path, const Plan& plan, Shard shard, const Ledger& ledger);
void save_checkpoint(const std::filesystem::path& path, const Plan& plan, RunIdentity run, const Ledger& ledger);
Ledger load_checkpoint(const std::filesystem::path& path, Plan& plan, RunIdentity run);
void check_checkpoint_path(const Execution& execution);

}  // namespace jostle

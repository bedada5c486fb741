// Parts and checkpoints: a study, a shard and a ledger, in JSON with a checksum.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "host/run/task.hpp"
#include "jostle/execution.hpp"

namespace jostle {

/// What tells a run's file of final states from any other; absent if the run writes none.
using FinalMark = std::optional<std::uint32_t>;

/// A file that has been read and found whole. Each member throws InvalidInput, naming the file.
class SavedWork {
 public:
  enum class Kind : std::uint8_t { part, checkpoint };

  SavedWork(const std::filesystem::path& path, Kind kind);

  [[nodiscard]] Study study() const;
  [[nodiscard]] const std::string& study_text() const { return study_; }
  [[nodiscard]] Shard shard() const { return shard_; }
  [[nodiscard]] int numerics() const { return numerics_; }
  [[nodiscard]] FinalMark final_mark() const { return final_mark_; }
  /// `other` names what the expected study belongs to.
  void require_study(const std::string& expected, std::string_view other) const;
  [[nodiscard]] Ledger ledger(Plan& plan) const;
  /// For work that is to be joined with some of this release.
  void require_todays_bits(const Plan& plan, const Ledger& ledger) const;

 private:
  std::string name_, study_, data_;
  Shard shard_;
  int numerics_ = 0;
  FinalMark final_mark_;
};

/// Throws InvalidInput if the file holds another shard of this study, or a checkpoint.
void check_part_path(const std::filesystem::path& path, const Plan& plan, Shard shard);
void save_work(const std::filesystem::path& path, SavedWork::Kind kind, const Plan& plan, Shard shard, FinalMark mark,
               const Ledger& ledger);
/// Throws InvalidInput unless it is of this very run.
SavedWork open_checkpoint(const Execution& execution, const Plan& plan, Shard shard);
void check_checkpoint_path(const Execution& execution);

}  // namespace jostle

#pragma once

#include <memory>
#include <optional>

#include "host/run/saved_work.hpp"
#include "host/run/worker_pool.hpp"
#include "host/support/file_io.hpp"
#include "jostle/execution.hpp"
#include "jostle/result.hpp"

namespace jostle {

/// Takes each trajectory's last state to where the execution wants it, if anywhere. Rows go at fixed offsets into a
/// partial .npy file, so threads, ranks and resumed runs can write them in any order.
class FinalStateWriter {
 public:
  FinalStateWriter(const Plan& plan, Shard shard, const Execution& execution);
  /// Removes a partial file that it created, unless a checkpoint depends on it.
  ~FinalStateWriter();
  FinalStateWriter(const FinalStateWriter&) = delete;
  FinalStateWriter& operator=(const FinalStateWriter&) = delete;

  /// Throws InvalidInput if there is no place or no room.
  void check() const;
  void create();
  /// Throws InvalidInput unless the rows that the checkpoint counts on are there.
  void resume(FinalMark mark, bool all_rows_written);
  /// For a checkpoint: a random number that follows the partial file's rows or, once they are all written, their
  /// checksum.
  [[nodiscard]] FinalMark mark(bool all_rows_written) const;
  [[nodiscard]] const std::filesystem::path& partial_file() const { return partial_; }
  /// For the ranks that did not create the file.
  void open_file(const std::filesystem::path& partial);

  WorkerPool::FinalStateSink sink();
  void flush() const;
  void keep_if_unfinished() { disposable_ = false; }
  void finish_file();
  std::optional<FinalStates> take_states() { return std::move(states_); }

 private:
  [[nodiscard]] double record_bytes() const;
  [[nodiscard]] std::int64_t file_bytes() const;
  [[nodiscard]] FinalMark mark_of(const std::filesystem::path& path, bool all_rows_written) const;
  [[nodiscard]] bool holds_another_shard() const;
  void write(const Task& task, StateTable table);

  const Plan& plan_;
  Span own_;
  const Execution& execution_;
  /// A comment in the header of each shard's file, by which the study's other shards know not to replace it.
  std::string family_;
  std::string header_;
  std::filesystem::path partial_;
  std::unique_ptr<OpenFile> file_;
  bool disposable_ = false;
  std::optional<FinalStates> states_;
};

}  // namespace jostle

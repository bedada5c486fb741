#include "host/run/final_states.hpp"

#include <fcntl.h>

#include <bit>
#include <fstream>
#include <random>

#include "host/study/exits.hpp"
#include "host/support/canonical.hpp"
#include "host/support/encoding.hpp"
#include "host/support/machine.hpp"
#include "host/support/npy.hpp"
#include "host/support/text.hpp"
#include "jostle/files.hpp"

namespace jostle {
namespace fs = std::filesystem;
namespace {

/// For an array of records with the shape (*axes, trajectories).
std::string header_of_records(const Plan& plan, std::int64_t trajectories, std::string_view comment) {
  std::string fields;
  for (const Variable& variable : plan.final_variables())
    fields += fmt::format("('{}', '<f8'{}), ", variable.name,
                          variable.size == 1 ? "" : fmt::format(", ({},)", variable.size));
  std::vector<std::size_t> shape = sweep_shape(plan.study);
  shape.push_back(trajectories);
  return npy_header(
      fmt::format("[{}('stop_step', '<i8'){}]", fields, tells_exits_apart(plan.study) ? ", ('exit', '<i8')" : ""),
      shape, comment);
}

std::vector<double>& values_of(FinalStates& final, const std::string& name) {
  if (name == "x" || name == "v") return name == "x" ? final.x : final.v;
  return std::ranges::find(final.states, name, &FinalStates::State::name)->values;
}

}  // namespace

FinalStateWriter::FinalStateWriter(const Plan& plan, Shard shard, const Execution& execution)
    : plan_(plan), own_(share_of(plan, shard)), execution_(execution) {
  if (execution.final.empty()) return;
  const std::string study = study_to_json(plan.study);
  if (shard.count > 1) family_ = fmt::format(" # study {:08x}, {} shards, number ", checksum(study), shard.count);
  header_ = header_of_records(plan, own_.size(), family_.empty() ? "" : family_ + fmt::to_string(shard.index));
  // Other runs that write this file keep out of a partial one that a checkpoint depends on.
  const std::uint32_t identity =
      checksum(fmt::format("{} {}/{} {}", study, shard.index, shard.count,
                           execution.checkpoint.empty() ? "" : fs::absolute(execution.checkpoint).string()));
  partial_ = beside(execution.final, fmt::format(".{:08x}.partial", identity));
}

FinalStateWriter::~FinalStateWriter() {
  std::error_code ignored;
  if (disposable_) fs::remove(partial_, ignored);
}

double FinalStateWriter::record_bytes() const {
  return 8 * static_cast<double>(plan_.final_words() * plan_.cells) * static_cast<double>(own_.size());
}

std::int64_t FinalStateWriter::file_bytes() const {
  return std::ssize(header_) + static_cast<std::int64_t>(record_bytes());
}

FinalMark FinalStateWriter::mark_of(const fs::path& path, bool all_rows_written) const {
  std::ifstream file(path, std::ios::binary);
  std::uint32_t mark = 0;
  if (!all_rows_written) file.seekg(file_bytes()).read(reinterpret_cast<char*>(&mark), sizeof mark);
  std::string piece;
  for (std::int64_t left = file_bytes(); all_rows_written && left > 0 && file; left -= std::ssize(piece)) {
    piece.resize(std::min<std::int64_t>(left, 1 << 20));
    file.read(piece.data(), std::ssize(piece));
    mark = checksum(piece, mark);
  }
  return file ? FinalMark(mark) : std::nullopt;
}

FinalMark FinalStateWriter::mark(bool all_rows_written) const {
  if (partial_.empty()) return std::nullopt;
  const FinalMark found = mark_of(partial_, all_rows_written);
  if (!found) throw Failure(fmt::format("{} has gone, or cannot be read", partial_.string()));
  return found;
}

void FinalStateWriter::check() const {
  if (execution_.keep_final) require_memory(record_bytes(), "the final states", "give final a file name instead");
  if (partial_.empty()) return;
  if (lower_extension(execution_.final) != ".npy") refuse_value("final", execution_.final.string(), "a .npy file");
  check_writable(execution_.final);
  if (holds_another_shard())
    refuse("{} holds another shard's final states; give each shard a name of its own", execution_.final.string());
}

bool FinalStateWriter::holds_another_shard() const {
  const std::string opening = read_opening(execution_.final, header_.size() + 64);
  return !family_.empty() && opening.contains(family_) && !opening.starts_with(header_);
}

void FinalStateWriter::create() {
  if (execution_.keep_final) {
    const std::int64_t points = plan_.cells * own_.size();
    states_ = {.dimensions = plan_.recording.dimensions,
               .stop_step = std::vector<std::int64_t>(points),
               .has_v = plan_.recording.has_v()};
    if (tells_exits_apart(plan_.study)) states_->exit.resize(points);
    for (const Variable& variable : plan_.final_variables()) {
      if (variable.name != "x" && variable.name != "v") states_->states.push_back({variable.name, variable.size});
      values_of(*states_, variable.name).resize(points * variable.size);
    }
  }
  if (partial_.empty()) return;
  const auto room = static_cast<double>(fs::space(partial_.parent_path()).available);
  if (record_bytes() > room) {
    refuse("{} would take {:.3g} GB, and its disk has {:.3g} GB free; use fewer trajectories or another disk",
           execution_.final.string(), record_bytes() / 1e9, room / 1e9);
  }
  fs::remove(partial_);
  file_ = std::make_unique<OpenFile>(partial_, O_WRONLY | O_CREAT | O_EXCL, execution_.final);
  disposable_ = true;
  file_->reserve(file_bytes() + sizeof(std::uint32_t));
  file_->write_at(0, header_);
  const std::uint32_t mark = std::random_device()();
  file_->write_at(file_bytes(), {reinterpret_cast<const char*>(&mark), sizeof mark});
  flush();
}

void FinalStateWriter::resume(FinalMark mark, bool all_rows_written) {
  if (partial_.empty()) return;
  if (mark_of(partial_, all_rows_written) == mark) return open_file(partial_);
  if (all_rows_written && mark_of(execution_.final, true) == mark) return;
  // The checkpoint may have had another name when its partial file was made.
  const std::string stem = beside(execution_.final, ".").filename();
  for (const fs::path& other : fs::directory_iterator(partial_.parent_path())) {
    const bool is_candidate = other.extension() == ".partial" && other.filename().string().starts_with(stem);
    if (is_candidate && mark_of(other, all_rows_written) == mark) return open_file(other);
  }
  refuse(
      "cannot resume from {}: the final states that it had written, in {}, are gone or changed; remove the checkpoint "
      "to start again",
      execution_.checkpoint.string(), (all_rows_written ? execution_.final : partial_).string());
}

void FinalStateWriter::open_file(const fs::path& partial) {
  if (partial_.empty()) return;
  partial_.replace_filename(partial.filename());
  file_ = std::make_unique<OpenFile>(partial_, O_WRONLY, partial_);
}

WorkerPool::FinalStateSink FinalStateWriter::sink() {
  if (partial_.empty() && !states_) return {};
  return [this](const Task& task, StateTable table) { write(task, table); };
}

void FinalStateWriter::write(const Task& task, StateTable table) {
  const std::int64_t words = plan_.final_words();
  const bool has_exit_field = tells_exits_apart(plan_.study);
  std::vector<double> records(file_ ? table.trajectories * words : 0);
  for (std::int64_t cell = 0; cell < task.cells.size(); ++cell) {
    const std::int64_t first = (task.cells.begin + cell) * own_.size() + task.trajectories(plan_).begin - own_.begin;
    for (const auto& [name, first_slot, size] : plan_.final_variables()) {
      double* kept = states_ ? values_of(*states_, name).data() : nullptr;
      for (std::int64_t i = 0; i < table.trajectories; ++i) {
        for (int entry = 0; entry < size; ++entry) {
          const double value = canonical(table.at(cell, first_slot + entry, i));
          if (file_) records[i * words + first_slot + entry] = value;
          if (states_) kept[(first + i) * size + entry] = value;
        }
      }
    }
    for (std::int64_t i = 0; i < table.trajectories; ++i) {
      const auto stop_step = static_cast<std::int64_t>(table.stop_step(cell, i));
      if (file_) records[(i + 1) * words - (has_exit_field ? 2 : 1)] = std::bit_cast<double>(stop_step);
      if (states_) states_->stop_step[first + i] = stop_step;
      const std::int64_t exit = table.exit_taken(cell, i);
      if (file_ && has_exit_field) records[(i + 1) * words - 1] = std::bit_cast<double>(exit);
      if (states_ && has_exit_field) states_->exit[first + i] = exit;
    }
    if (file_)
      file_->write_at(std::ssize(header_) + first * words * 8,
                      {reinterpret_cast<const char*>(records.data()), records.size() * 8});
  }
}

void FinalStateWriter::flush() const {
  if (file_) file_->sync();
}

void FinalStateWriter::finish_file() {
  if (!file_) return;
  file_->resize(file_bytes());
  flush();
  if (holds_another_shard()) {
    disposable_ = false;
    throw Failure(fmt::format("another shard has written {}, so this one's final states stay in {}",
                              execution_.final.string(), partial_.string()));
  }
  move_into_place(partial_, execution_.final);
  disposable_ = false;
}

}  // namespace jostle

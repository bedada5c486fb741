#include "host/run/saved_work.hpp"

#include "host/run/changed_bits.hpp"
#include "host/run/ledger_bytes.hpp"
#include "host/study/json.hpp"
#include "host/support/encoding.hpp"
#include "host/support/file_io.hpp"
#include "jostle/files.hpp"
#include "jostle/options.hpp"

namespace jostle {
namespace {

constexpr std::string_view kChangedSinceVersion1 =
    ". It is of numerics version 1, in which a draw outside the gradient turned the default noise off, and a range "
    "could miss 0";

std::string text_of(Shard shard) { return fmt::format("{}/{}", shard.index, shard.count); }
std::string_view text_of(SavedWork::Kind kind) { return kind == SavedWork::Kind::part ? "part" : "checkpoint"; }

Json json_of(FinalMark mark) { return mark ? Json(*mark) : Json(false); }

std::uint32_t checksum_of(std::string_view study, Shard shard, FinalMark mark, std::string_view data) {
  return checksum(data, checksum(fmt::format("{} {} {}", study, text_of(shard), json_of(mark).dump())));
}

/// Each trajectory of the shard must be either done or pending, in each cell.
void require_whole_shard(const Plan& plan, Shard shard, const Ledger& ledger) {
  const Span own = share_of(plan, shard);
  std::vector<std::vector<Span>> pieces(plan.cells);
  for (const Task& task : ledger.pending) {
    for (std::int64_t cell = task.cells.begin; cell < task.cells.end; ++cell)
      pieces[cell].push_back(task.trajectories(plan));
  }
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    for (const Forest::Root& root : ledger.done.roots(cell))
      pieces[cell].push_back(intersect(root.subtree.span(), plan.trajectories));
    std::ranges::sort(pieces[cell], {}, &Span::begin);
    std::int64_t reached = own.begin;
    for (const Span piece : pieces[cell]) reached = piece.begin == reached ? piece.end : -1;
    if (reached != own.end) refuse("it does not hold the trajectories of shard {}", text_of(shard));
  }
}

}  // namespace

SavedWork::SavedWork(const std::filesystem::path& path, Kind kind) : name_(path.string()) {
  const std::string text = read_file(path);
  reading(name_, [&] {
    const Json json = parse_json(text);
    require_kind(json, text_of(kind));
    numerics_ = json.at("numerics_version");
    if (numerics_ < 1 || numerics_ > kNumericsVersion)
      refuse("its numerics version is {}, and this release has {}; use a newer Jostle", numerics_, kNumericsVersion);
    study_ = json.at("study").dump();
    shard_ = parse_shard(json.at("shard").get<std::string>());
    if (json.at("final") != false) final_mark_ = json["final"].get<std::uint32_t>();
    data_ = from_base64(json.at("data").get_ref<const std::string&>());
    const auto is_intact = [&] { return json.at("checksum") == checksum_of(study_, shard_, final_mark_, data_); };
    if (is_intact()) return;
    // Another tool may have sorted the keys or respelt the numbers.
    study_ = study_to_json(study_from_json(json.at("study")));
    if (!is_intact()) refuse("it is damaged, since its checksum is wrong");
  });
}

Study SavedWork::study() const {
  return reading(name_, [&] { return study_from_json(Json::parse(study_)); });
}

void SavedWork::require_study(const std::string& expected, std::string_view other) const {
  if (study_ == expected) return;
  const Json mine = Json::parse(study_);
  const Json theirs = Json::parse(expected);
  const auto shown = [](const Json& study, const std::string& name) {
    return study.contains(name) ? excerpt(study[name].dump()) : "not set";
  };
  for (const Json* study : {&theirs, &mine}) {
    for (const auto& [name, value] : study->items()) {
      if (mine.contains(name) && theirs.contains(name) && mine[name] == theirs[name]) continue;
      refuse("cannot use {}: it is of another study, in which {} is {}; in {} it is {}{}", name_, excerpt(name),
             shown(mine, name), other, shown(theirs, name),
             numerics_ == 1 && (name == "noise" || name == "sweep") ? kChangedSinceVersion1 : "");
    }
  }
  refuse("cannot use {}: it is of another study than {}", name_, other);
}

Ledger SavedWork::ledger(Plan& plan) const {
  return reading(name_, [&] {
    Ledger ledger = decode_ledger(data_, plan);
    require_whole_shard(plan, shard_, ledger);
    return ledger;
  });
}

void SavedWork::require_todays_bits(const Plan& plan, const Ledger& ledger) const {
  if (numerics_ == kNumericsVersion) return;
  if (const std::string why = why_bits_have_changed(plan, ledger); !why.empty()) {
    refuse(
        "cannot use {}: it is of numerics version {}, and this study's bits have changed since, because {}; run its "
        "part of the study again",
        name_, numerics_, why);
  }
}

void check_part_path(const std::filesystem::path& path, const Plan& plan, Shard shard) {
  check_writable(path);
  if (is_file_of_kind(path, "checkpoint")) refuse("{} is a checkpoint; give the part another name", path.string());
  std::optional<SavedWork> old;
  try {
    old.emplace(path, SavedWork::Kind::part);
  } catch (const InvalidInput&) {
    return;
  }
  if (old->study_text() == study_to_json(plan.study) && old->shard().count == shard.count && old->shard() != shard)
    refuse("{} holds shard {} of this study; give each shard a name of its own", path.string(), text_of(old->shard()));
}

void save_work(const std::filesystem::path& path, SavedWork::Kind kind, const Plan& plan, Shard shard, FinalMark mark,
               const Ledger& ledger) {
  const std::string data = encode_ledger(ledger, plan);
  Json header = file_header(text_of(kind), plan.study);
  header["shard"] = text_of(shard);
  header["final"] = json_of(mark);
  header["checksum"] = checksum_of(header["study"].dump(), shard, mark, data);
  std::string opening = header.dump();
  opening.back() = ',';
  Replacement file;
  file.write(path, [&](const TextSink& write) {
    write(opening + "\n\"data\":\"");
    write(to_base64(data));
    write("\"}\n");
  });
  file.commit();
}

SavedWork open_checkpoint(const Execution& execution, const Plan& plan, Shard shard) {
  const std::string name = execution.checkpoint.string();
  SavedWork saved(execution.checkpoint, SavedWork::Kind::checkpoint);
  saved.require_study(study_to_json(plan.study), "this run");
  if (saved.shard() != shard)
    refuse("cannot use {}: it is of shard {}, and this run is shard {}", name, text_of(saved.shard()), text_of(shard));
  if (saved.final_mark().has_value() == execution.final.empty()) {
    refuse("cannot use {}: its run was {} final, and so must this one be", name,
           saved.final_mark() ? "with" : "without");
  }
  return saved;
}

void check_checkpoint_path(const Execution& execution) {
  check_writable(execution.checkpoint);
  if (is_same_file(execution.checkpoint, execution.final)) refuse("final and checkpoint are the same file");
}

}  // namespace jostle

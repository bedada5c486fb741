#include <algorithm>
#include <fstream>

#include "host/files/writers.hpp"
#include "host/plot/plot.hpp"
#include "host/study/json.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/text.hpp"
#include "jostle/files.hpp"

namespace jostle {
namespace fs = std::filesystem;
namespace {

struct SideTable {
  std::string_view name;
  /// What only Jostle's own table of this name has in its header.
  std::string_view signature;
};

constexpr SideTable kSideTables[] = {{"cells", "count,diverged"},
                                     {"exits", "exit,count,probability,sem"},
                                     {"histograms", "step,observable,bin_low,bin_high,count"},
                                     {"densities", "observable,bin_low,bin_high"},
                                     {"correlations", "observable,lag,mean,sem"}};

fs::path path_of_table(fs::path main, std::string_view name) {
  return name.empty() ? main : main.replace_extension(fmt::format(".{}{}", name, main.extension().string()));
}

template <class Data>
void write(const Data& data, Format format, const TextSink& sink) {
  const StandardFloatMode mode;
  if (format == Format::json) return write_json(data, sink);
  if (format == Format::csv) return write_csv(tables(data).front(), sink);
  write_aligned(tables(data), sink);
}

/// A side table of the run that was replaced would pass for one of this run.
void remove_stale_tables(const fs::path& main, const std::vector<Table>& written) {
  for (const auto [name, signature] : kSideTables) {
    if (std::ranges::contains(written, name, &Table::name)) continue;
    std::string header;
    std::getline(std::ifstream(path_of_table(main, name)), header);
    std::error_code ignored;
    if (header.contains(signature)) fs::remove(path_of_table(main, name), ignored);
  }
}

template <class Data>
void save_as_named(const Data& data, const fs::path& path, const InterruptCheck& check) {
  const StandardFloatMode mode;
  check_output(path);
  const std::string extension = lower_extension(path);
  Replacement files;
  const auto write_file = [&](const fs::path& name, auto produce) {
    files.write(name, [&](const TextSink& sink) {
      produce([&](std::string_view text) {
        // An array of an .npz file comes whole.
        constexpr std::size_t kBytesBetweenChecks = 1 << 24;
        for (std::size_t done = 0; done < text.size(); done += kBytesBetweenChecks) {
          if (check) check();
          sink(text.substr(done, kBytesBetweenChecks));
        }
      });
    });
  };
  if (extension == ".csv") {
    const std::vector<Table> all = tables(data);
    for (const Table& table : all)
      write_file(path_of_table(path, table.name), [&](const TextSink& sink) { write_csv(table, sink); });
    files.commit();
    return remove_stale_tables(path, all);
  }
  write_file(path, [&](const TextSink& sink) {
    if (extension == ".svg") return sink(draw(data));
    if (extension == ".npz") return write_npz(data, sink);
    write(data, extension == ".json" ? Format::json : Format::table, sink);
  });
  files.commit();
}

TextSink sink_of(std::ostream& out) {
  return [&out](std::string_view text) { out << text; };
}

}  // namespace

void print(std::ostream& out, const Result& result, Format format) { write(result, format, sink_of(out)); }
void print(std::ostream& out, const Paths& paths, Format format) { write(paths, format, sink_of(out)); }
void save(const Result& result, const fs::path& path, const InterruptCheck& check) {
  save_as_named(result, path, check);
}
void save(const Paths& paths, const fs::path& path, const InterruptCheck& check) { save_as_named(paths, path, check); }

void check_output(const fs::path& path) {
  const std::string extension = lower_extension(path);
  if (extension != ".csv" && extension != ".json" && extension != ".npz" && extension != ".txt" &&
      extension != ".svg") {
    refuse_value("output", path.string(), "a file whose name ends in .csv, .json, .npz, .txt or .svg");
  }
  check_writable(path);
  for (const char* kind : {"part", "checkpoint"}) {
    if (extension == ".json" && is_file_of_kind(path, kind))
      refuse("{} is a {}, which holds work that a result would overwrite; remove it, or give the output another name",
             path.string(), kind);
  }
  for (const SideTable& table : kSideTables) {
    if (extension == ".csv") check_writable(path_of_table(path, table.name));
  }
}

}  // namespace jostle

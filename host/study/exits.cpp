#include "host/study/exits.hpp"

#include <algorithm>

#include "host/study/option_text.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

NamedExpression read_exit(const std::string& entry) {
  try {
    return read_named_expression(entry);
  } catch (const BadText& bad) {
    refuse_value("stop", entry, bad.rule);
  }
}

}  // namespace

std::vector<std::string> stop_entries(const Study& study) {
  if (study.stop.empty()) return {};
  if (!study.stop.contains(';')) return {study.stop};
  std::vector<std::string> entries;
  for (const std::string_view entry : split(study.stop, ';')) {
    if (!trim(entry).empty()) entries.emplace_back(trim(entry));
  }
  if (entries.empty()) refuse_value("stop", study.stop, "an expression");
  return entries;
}

std::vector<NamedExpression> exits_of(const Study& study) {
  const std::vector<std::string> entries = stop_entries(study);
  std::vector<NamedExpression> exits;
  for (const std::string& entry : entries) {
    NamedExpression& exit = exits.emplace_back(read_exit(entry));
    if (exit.expression.empty()) exit = {entries.size() == 1 ? "stop" : fmt::format("stop{}", exits.size()), entry};
  }
  return exits;
}

bool tells_exits_apart(const Study& study) {
  const std::vector<std::string> entries = stop_entries(study);
  return entries.size() > 1 || (entries.size() == 1 && !read_exit(entries[0]).expression.empty());
}

int rare_exit_of(const Study& study) {
  if (study.rare.empty()) return -1;
  const std::vector<NamedExpression> exits = exits_of(study);
  const auto found = std::ranges::find(exits, study.rare, &NamedExpression::name);
  return found == exits.end() ? -1 : static_cast<int>(found - exits.begin());
}

}  // namespace jostle

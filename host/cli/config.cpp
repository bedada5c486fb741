#include "host/cli/config.hpp"

#include <toml++/toml.h>

#include <algorithm>

#include "host/support/file_io.hpp"
#include "host/support/suggestion.hpp"
#include "host/support/text.hpp"

namespace jostle::cli {
namespace {

std::string text_of(const toml::node& value, std::string_view where) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* whole = value.as_integer()) return fmt::to_string(whole->get());
  if (const auto* number = value.as_floating_point()) return fmt::to_string(number->get());
  if (const auto* flag = value.as_boolean()) return fmt::to_string(flag->get());
  const toml::array* array = value.as_array();
  if (array == nullptr)
    refuse("{}: the file must be flat, with one `name = value` a line and no tables or dates, as in param = [\"a=2\"]",
           where);
  std::vector<std::string> entries;
  for (const toml::node& entry : *array) entries.push_back(text_of(entry, where));
  return fmt::format("[{}]", fmt::join(entries, ","));
}

/// toml++ recurses once for each part of a dotted key, and would overflow the stack. All dots of a key but one are
/// among those that no decimal number explains.
void check_dots(const std::string& path, std::string_view text) {
  constexpr std::int64_t kMostDots = 20'000;
  std::int64_t dots = 0;
  for (std::size_t at = text.find('.'); at != std::string_view::npos; at = text.find('.', at + 1)) {
    const std::size_t before = at == 0 ? std::string_view::npos : text.find_last_not_of("0123456789_+- \t\r\n", at - 1);
    dots += before != std::string_view::npos && std::string_view("=,[(:*/").contains(text[before]) ? 0 : 1;
  }
  if (dots > kMostDots) refuse("{} has {} dots outside its numbers; the limit is {}", path, dots, kMostDots);
}

toml::table parse(const std::string& path) {
  const std::string text = read_file(path);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.contains('\0')) {
    refuse("{} is not UTF-8 text; if it is UTF-16, save it again as UTF-8", path);
  }
  check_dots(path, text);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    refuse(
        "{}, line {}, column {}: {}\nThe file is TOML in UTF-8: words, expressions and seeds above 2^63 go in straight "
        "quotes.",
        path, error.source().begin.line, error.source().begin.column, error.description());
  }
}

}  // namespace

Settings read_config(const std::string& path, Command command) {
  std::vector<std::string> known;
  for (const Command any : {Command::run, Command::replay}) {
    for (const Option& option : options_of(any)) known.emplace_back(option.name);
  }
  const std::vector<Option> taken = options_of(command);
  const toml::table table = parse(path);
  if (table.empty()) refuse("{} sets nothing; it needs lines such as `lr = 0.05`", path);
  Settings settings;
  for (const auto& [key, value] : table) {
    std::string name(key.str());
    std::ranges::replace(name, '-', '_');
    const std::string where = fmt::format("{}, line {}", path, value.source().begin.line);
    const std::string whole = text_of(value, where);
    if (std::ranges::count(known, name) == 0)
      refuse("{}: there is no option '{}'{}", where, excerpt(name), suggestion(name, known));
    const auto option = std::ranges::find(taken, name, &Option::name);
    if (option == taken.end()) continue;
    const bool is_whole = option->syntax == "SEED" || option->syntax == "INDEX" || option->syntax == "COUNT";
    if (is_whole && value.is_floating_point() && whole.substr(0, whole.find('e')).size() > 15 &&
        value.value_or(0.0) >= 0x1p53)
      refuse("{}: {} has more digits than a number with a point keeps; write it without the point", where, name);
    if (settings.contains(name)) refuse("{}: {} is set twice", where, name);
    std::vector<std::string>& texts = settings[name];
    if (option->kind == Option::Kind::repeated && value.is_array()) {
      for (const toml::node& entry : *value.as_array()) texts.push_back(text_of(entry, where));
    } else {
      texts.push_back(whole);
    }
  }
  return settings;
}

}  // namespace jostle::cli

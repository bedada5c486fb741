#include "host/study/update_rule.hpp"

#include <algorithm>

#include "host/study/option_table.hpp"
#include "host/study/resolve.hpp"
#include "host/support/each_of.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

bool gives(const Study& study, std::string_view option) {
  if (find_setting(option) != nullptr) return is_given(study, option);
  return value_of(*find_study_option(option), study) == OptionValue(true);
}

}  // namespace

const Preset* preset_of(const Study& study) {
  if (!study.update.empty()) return nullptr;
  const Preset* found = nullptr;
  for (const Preset& preset : optimizers()) {
    if (preset.optimizer == study.optimizer && (preset.with_option.empty() || gives(study, preset.with_option)))
      found = &preset;
  }
  if (found == nullptr) refuse("there is no optimizer with the number {}", static_cast<int>(study.optimizer));
  return found;
}

const Syntax& syntax_of(const Preset& preset) {
  static const std::vector<Syntax> parsed = each_of(optimizers(), [](const Preset& each) {
    return parse_rule(fmt::format("the optimizer {}", each.name), each.update);
  });
  return parsed.at(&preset - optimizers().data());
}

std::shared_ptr<const Syntax> rule_of(const Study& study) {
  const Preset* preset = preset_of(study);
  if (preset != nullptr) return {std::shared_ptr<void>(), &syntax_of(*preset)};
  return std::make_shared<Syntax>(parse_rule("update", study.update));
}

bool rule_reads_setting(const Study& study, std::string_view name) {
  const std::shared_ptr<const Syntax> rule = rule_of(study);
  if (rule->find(Token::Kind::name, name) == nullptr) return false;
  return study.update.empty() ||
         (rule->find(Token::Kind::assignment, name) == nullptr && !study.param.contains(std::string(name)) &&
          !study.data.contains(std::string(name)) && !std::ranges::contains(study.state, name, &NamedExpression::name));
}

std::vector<std::string_view> optimizers_using(std::string_view option) {
  std::vector<std::string_view> names;
  for (const Preset& preset : optimizers()) {
    const bool uses = preset.with_option == option || syntax_of(preset).find(Token::Kind::name, option) != nullptr;
    if (uses && !std::ranges::contains(names, preset.name)) names.push_back(preset.name);
  }
  return names;
}

bool is_adam_or_adamw(const Study& study) {
  return study.optimizer == Optimizer::adam || study.optimizer == Optimizer::adamw;
}

bool has_bounded_steps(const Study& study) { return study.update.empty() && preset_of(study)->has_bounded_steps; }

}  // namespace jostle

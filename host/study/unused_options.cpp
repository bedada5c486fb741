#include "host/study/unused_options.hpp"

#include <algorithm>
#include <cstdio>

#include "host/study/resolve.hpp"
#include "host/study/update_rule.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

/// A result's study has the defaults filled in, and running it again is no mistake.
bool has_value_of_its_own(const Study& study, const Axis& axis) {
  if (study.param.contains(axis.name))
    return std::ranges::none_of(axis.values, [&](double value) { return Param(value) == study.param.at(axis.name); });
  const SettingField* setting = find_setting(axis.name);
  return setting != nullptr && (study.*setting->member).is_set() && study.*setting->member != Study{}.*setting->member;
}

bool is_unused_by_rule(const Study& study, std::string_view name) {
  static const Study defaults;
  const auto member = find_setting(name)->member;
  if (study.*member == defaults.*member && axis_of(study, name) < 0) return false;
  const bool used =
      name == "v0" ? rule_of(study)->find(Token::Kind::assignment, "v") != nullptr : rule_reads_setting(study, name);
  return !used && !is_mentioned(study, name);
}

void warn_of_unread_gradient(const Study& study, const Execution& execution) {
  if (study.update.empty() || is_mentioned(study, "g")) return;
  for (const std::string_view name : {"noise", "clip", "weight_decay"}) {
    if (is_given(study, name) && !is_zero_everywhere(study, name) && !is_mentioned(study, name))
      warn(execution,
           fmt::format("{} is not used, since it is part of g, which this update rule does not read.", name));
  }
  const bool has_own_loss = !study.loss.empty() || !study.gradient.empty() || study.functor;
  if (has_own_loss && !is_mentioned(study, "grad") && !is_mentioned(study, "loss"))
    warn(execution, "The loss is not used, since this update rule reads none of g, grad and loss.");
}

}  // namespace

void warn(const Execution& execution, const std::string& message) {
  if (execution.warn) return execution.warn(message);
  std::fputs(fmt::format("jostle: {}\n", message).c_str(), stderr);
}

void warn_of_unused_options(const Study& study, const Execution& execution) {
  for (const Axis& axis : study.sweep) {
    if (has_value_of_its_own(study, axis))
      warn(execution, fmt::format("{} is swept, so its own value is not used.", axis.name));
  }
  for (const std::string_view name : {"lr", "beta", "v0"}) {
    if (is_unused_by_rule(study, name)) warn(execution, fmt::format("{} is not used by this update rule.", name));
  }
  warn_of_unread_gradient(study, execution);
  const bool on_host = execution.backend == Backend::cpu || execution.backend == Backend::reference;
  if (on_host && (execution.device.every || !execution.device.numbers.empty()))
    warn(execution, "device is not used, since this back end has no GPU.");
  if (execution.backend == Backend::cuda && execution.threads > 0)
    warn(execution, "threads is not used, since the back end is cuda.");
  if (execution.checkpoint.empty() && execution.checkpoint_every != Execution{}.checkpoint_every)
    warn(execution, "checkpoint_every is not used, and no work is saved, since there is no checkpoint.");
}

}  // namespace jostle

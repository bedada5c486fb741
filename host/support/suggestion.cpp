#include "host/support/suggestion.hpp"

#include <algorithm>
#include <vector>

#include "host/support/text.hpp"

namespace jostle {
namespace {

struct Synonyms {
  /// What must be known for the hint to apply.
  std::string_view meant;
  std::string_view others;
  /// If the name alone would not say enough.
  std::string_view hint{};
};

constexpr Synonyms kSynonyms[] = {{"log", "ln"},
                                  {"abs", "fabs absolute"},
                                  {"sign", "sgn signum"},
                                  {"max", "maximum fmax"},
                                  {"min", "minimum fmin"},
                                  {"pow", "power"},
                                  {"atan", "arctan"},
                                  {"sigmoid", "expit logistic"},
                                  {"round", "rint"},
                                  {"ceil", "ceiling"},
                                  {"mod", "remainder"},
                                  {"if", "ifelse select"},
                                  {"pi", "e", "'exp(1)'"},
                                  {"x", "y", "'x[1]', beside 'x[0]'"},
                                  {"lr", "learning_rate step_size stepsize eta"},
                                  {"beta", "momentum beta1"},
                                  {"beta2", "betas", "'beta' and 'beta2'"},
                                  {"optimizer", "nesterov", "the optimizer 'nesterov'"},
                                  {"eps", "epsilon"},
                                  {"weight_decay", "wd"},
                                  {"steps", "step iterations num_steps n_steps"},
                                  {"trajectories", "samples trajectory_count num_trajectories n_trajectories"},
                                  {"output", "out"},
                                  {"run", "simulate"}};

/// Functions and settings in their own right, which are one letter from something else.
constexpr std::string_view kNoSlips =
    "asin acos atanh asinh acosh sinc sind cosd tand cot sec erfc erfi gelu selu celu elu prelu rrelu silu expm logm "
    "logit "
    "logp fmod modf mode softmax softmin cbrt rsqrt isqrt sort flip speed zeta theta";

bool is_among(std::string_view name, std::string_view words) { return std::ranges::contains(split(words, ' '), name); }

std::string plain_form(std::string_view name) {
  std::string plain = lower_case(name.substr(std::min(name.find_first_not_of('-'), name.size())));
  std::ranges::replace(plain, '-', '_');
  return plain;
}

/// Letters added, dropped, changed or swapped with a neighbour.
std::size_t slips_between(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> slips(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = slips[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      best = std::min({slips[i - 1][j] + 1, slips[i][j - 1] + 1, slips[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = std::min(best, slips[i - 2][j - 2] + 1);
    }
  }
  return slips[a.size()][b.size()];
}

std::string digits_of(std::string name) {
  std::erase_if(name, [](char c) { return c < '0' || c > '9'; });
  return name;
}

bool is_slip_for(const std::string& name, const std::string& known) {
  constexpr std::size_t kLongName = 8;
  if (name == known) return true;
  if (is_among(name, kNoSlips) || digits_of(name) != digits_of(known) || name.size() > known.size() + 2) return false;
  // Any short name is near another.
  if (name.size() <= 2 || known.size() <= 2) return name == known + known.back();
  return slips_between(name, known) <= (known.size() >= kLongName ? 2 : 1);
}

}  // namespace

std::string suggestion(std::string_view name, std::span<const std::string> known) {
  const std::string plain = plain_form(name);
  for (const auto& [meant, others, hint] : kSynonyms) {
    const auto found = std::ranges::find(known, meant, plain_form);
    if (found != known.end() && is_among(plain, others))
      return hint.empty() ? fmt::format("; did you mean '{}'?", *found) : fmt::format("; did you mean {}?", hint);
  }
  std::vector<std::string> near;
  for (const std::string& candidate : known) {
    if (is_slip_for(plain, plain_form(candidate)) && !std::ranges::contains(near, candidate)) near.push_back(candidate);
  }
  // Swapped letters are a likelier slip than an extra one.
  const auto differs_in_length = [&](const std::string& candidate) {
    return plain_form(candidate).size() != plain.size();
  };
  if (!std::ranges::all_of(near, differs_in_length)) std::erase_if(near, differs_in_length);
  return near.empty() ? "" : fmt::format("; did you mean '{}'?", fmt::join(near, "' or '"));
}

}  // namespace jostle

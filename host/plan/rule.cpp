#include "host/plan/rule.hpp"

#include <algorithm>

#include "host/expression/algebra.hpp"
#include "host/study/resolve.hpp"
#include "host/study/update_rule.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

using Kind = Token::Kind;

class RuleRecorder {
 public:
  RuleRecorder(const Study& study, Symbols& symbols, Recording& recording)
      : study_(study), symbols_(symbols), recording_(recording) {}

  void record() && {
    add_variables();
    if (preset_ == nullptr) check_targets();
    // A state becomes a vector when it is assigned one, which may make others vectors too.
    while (!run_statements()) continue;
    for (const State& state : states_) {
      const Coordinates start = spread(*state.start_syntax, state.start, state.length);
      const Coordinates& next = state.belongs_to_rule ? locals_.at(state.name).entries : state.slots;
      recording_.variables.push_back({state.name, state.slots[0].node().index, state.length});
      for (const Value value : state.slots) recording_.state.push_back(value.id);
      for (const Value value : start) recording_.start.push_back(value.id);
      for (const Value value : next) recording_.next.push_back(value.id);
      symbols_.define(state.name, state.slots);
    }
    if (preset_ == nullptr) check_statements_matter();
  }

 private:
  struct State {
    std::string name;
    Quantity start;
    const Syntax* start_syntax;
    int length;
    /// A preset does not see the user's states.
    bool belongs_to_rule = true;
    Coordinates slots{};
  };

  void add_variables() {
    const int dimensions = recording_.dimensions;
    Coordinates x = symbols_.setting("x0");
    const Coordinates spread = symbols_.setting("x0_spread");
    for (int i = 0; i < std::ssize(spread); ++i)
      x[i] =
          fma(spread[i], symbols_.draw(model::Law::normal, model::Purpose::start, i, value_length(dimensions)), x[i]);
    states_.push_back({"x", {jostle::spread(std::move(x), dimensions)}, rule_.get(), dimensions});
    Coordinates v = symbols_.setting("v0");
    if (rule_->find(Kind::assignment, "v") != nullptr)
      states_.push_back({"v", {std::move(v)}, rule_.get(), dimensions});
    if (preset_ != nullptr) {
      for (const std::string_view name : preset_->state)
        states_.push_back({std::string(name), {{symbols_.tape().literal(0)}}, rule_.get(), dimensions});
    }
    for (const auto& [name, start] : study_.state) add_users_state(name, start.empty() ? "0" : start);
  }

  Value at_first_step(Value value) {
    Tape& tape = symbols_.tape();
    return with_inputs(with_state(value, states_.front().start.entries), [&](Value input) {
      if (input.is(Op::time)) return tape.literal(0);
      const Node node = input.node();
      return node.op == Op::draw && !node.varies_by_sample()
                 ? tape.input(Op::start_draw, node.index, kOnStart, node.length)
                 : input;
    });
  }

  void add_users_state(const std::string& name, const std::string& text) {
    std::vector<std::string> names = symbols_.given_settings();
    names.insert(names.end(), {"x", "z", "u", "loss", "grad", "steps"});
    const Syntax& syntax = symbols_.syntax_of("state", text);
    Quantity start = symbols_.read(syntax, symbols_.scope(std::move(names), Place::start));
    for (Value& entry : start.entries) {
      entry = at_first_step(algebra::fuse(entry));
      if ((entry.node().depends & (kOnTime | kOnState)) != 0)
        refuse("the state {} cannot start from a functor, or from a schedule that is given as an array", name);
    }
    const bool is_indexed = std::ranges::any_of(
        rule_->tokens, [&](const Token& token) { return token.text == name && (token.index || token.slice_end); });
    const int length = start.length() == 1 && is_indexed ? recording_.dimensions : start.length();
    states_.push_back({name, std::move(start), &syntax, length, preset_ == nullptr});
  }

  void check_targets() const {
    if (const Token* read = rule_->find(Kind::name, "v");
        read != nullptr && rule_->find(Kind::assignment, "v") == nullptr)
      rule_->refuse_at(read->offset, "v exists only if the rule assigns it, as in v = beta*v + g");
    for (const Token& token : rule_->tokens) {
      if (token.kind != Kind::assignment || token.text == "x" || token.text == "v") continue;
      const std::string_view meaning = meaning_of_taken_name(study_, token.text);
      if (!meaning.empty())
        rule_->refuse_at(token.offset, fmt::format("{} is {}, and cannot be assigned", token.text, meaning));
    }
  }

  /// Returns false if a state turned out to be a vector.
  bool run_statements() {
    locals_.clear();
    int slot = 0;
    for (State& state : states_) {
      state.slots.resize(value_count(state.length));
      for (Value& value : state.slots) {
        value = symbols_.tape().input(Op::state, slot, kOnState, value_length(state.length));
        slot += value.length();
      }
      if (state.belongs_to_rule) locals_[state.name] = {state.slots};
    }
    std::vector<std::string> names = symbols_.given_settings();
    names.insert(names.end(), {"g", "grad", "loss", "t", "z", "u", "steps"});
    for (const auto& [name, value] : locals_) names.push_back(name);
    for (const Token& token : rule_->tokens) {
      if (token.kind == Kind::assignment && !std::ranges::contains(names, token.text)) names.push_back(token.text);
    }
    Scope scope = symbols_.scope(std::move(names), preset_ == nullptr ? Place::rule : Place::preset);
    scope.value_of = [this, outer = std::move(scope.value_of)](const Syntax& syntax, const Token& token) {
      Quantity found = is_local(token.text) ? read_local(token) : outer(syntax, token);
      for (Value& entry : found.entries) entry = algebra::opaque(entry);
      return found;
    };
    scope.assign = [this](const Token& token, Quantity value) { assign(token, std::move(value)); };
    bind(*rule_, scope, symbols_.tape());
    return std::ranges::all_of(states_, [&](const State& state) { return length_of(state.slots) == state.length; });
  }

  [[nodiscard]] bool is_local(const std::string& name) const {
    return locals_.contains(name) || rule_->find(Kind::assignment, name) != nullptr;
  }

  [[nodiscard]] Quantity read_local(const Token& token) const {
    if (!locals_.contains(token.text)) {
      rule_->refuse_at(token.offset,
                       fmt::format("{0} is read before it is assigned; to keep it from one step to the next, give it a "
                                   "start, as in the state {0}=0",
                                   token.text));
    }
    return indexed(*rule_, token, locals_.at(token.text));
  }

  void assign(const Token& token, Quantity value) {
    for (Value& entry : value.entries) entry = algebra::fuse(entry);
    if (token.index || token.slice_end) return assign_part(token, std::move(value));
    const auto state = std::ranges::find_if(
        states_, [&](const State& each) { return each.belongs_to_rule && each.name == token.text; });
    if (state != states_.end()) {
      if (state->length == 1 && token.text != "x" && token.text != "v") state->length = value.length();
      value = {spread(*rule_, std::move(value), state->length, token.offset)};
    }
    locals_[token.text] = std::move(value);
  }

  void assign_part(const Token& token, Quantity value) {
    if (!token.is_slice && value.length() > 1)
      rule_->refuse_at(token.offset,
                       fmt::format("{}[{}] is one number, and is assigned a vector", token.text, *token.index));
    if (!locals_.contains(token.text))
      rule_->refuse_at(token.offset, fmt::format("give {0} a value before its entries, as in {0} = 0", token.text));
    Quantity& whole = locals_.at(token.text);
    if (whole.length() == 1) whole = {spread(*rule_, whole, recording_.dimensions)};
    const Span part = picked_by(*rule_, token, whole.length());
    whole = {with_slice(whole.entries, static_cast<int>(part.begin),
                        spread(*rule_, std::move(value), static_cast<int>(part.size()), token.offset))};
  }

  void check_statements_matter() const {
    for (auto token = rule_->tokens.begin(); token != rule_->tokens.end(); ++token) {
      if (token->kind != Kind::assignment || std::ranges::contains(states_, token->text, &State::name)) continue;
      const auto reads_it = [&](const Token& later) {
        return later.text == token->text && (later.kind == Kind::name || later.has_brackets());
      };
      if (std::none_of(token + 1, rule_->tokens.end(), reads_it)) {
        rule_->refuse_at(token->offset, fmt::format("{0} is assigned and then never read; to keep it from one step to "
                                                    "the next, give it a start, as in the state {0}=0",
                                                    token->text));
      }
    }
    if (locals_.at("x").entries == states_.front().slots) {
      const Token* last = rule_->find(Kind::assignment, "x");
      rule_->refuse_at(last == nullptr ? rule_->text.size() : last->offset,
                       "the rule never moves x; it needs a statement such as x -= lr*g");
    }
  }

  const Study& study_;
  Symbols& symbols_;
  Recording& recording_;
  const Preset* preset_ = preset_of(study_);
  std::shared_ptr<const Syntax> rule_ = rule_of(study_);
  std::vector<State> states_;
  /// What each name that the rule may assign holds, after the statements so far.
  std::map<std::string, Quantity> locals_;
};

}  // namespace

void record_rule(const Study& study, Symbols& symbols, Recording& recording) {
  RuleRecorder(study, symbols, recording).record();
}

}  // namespace jostle

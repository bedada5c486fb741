#include "host/run/placement.hpp"

#include <algorithm>
#include <future>

#include "host/backends/cuda/launch_shape.hpp"
#include "host/backends/reference/reference_runner.hpp"
#include "host/run/collective.hpp"
#include "host/run/machine_share.hpp"
#include "host/study/resolve.hpp"
#include "host/support/each_of.hpp"
#include "host/support/machine.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

/// The work that a thread is worth starting for.
constexpr double kLeastThreadSeconds = 2e-4;
constexpr double kReferenceSlowdown = 64;

Runners on_threads(const Plan& plan, double ticks, int limit, std::string_view name,
                   std::unique_ptr<Runner> (*make)(const Ensemble&)) {
  // Each thread needs one of the smallest subtrees to itself.
  const double subtrees = static_cast<double>(plan.cells) *
                          static_cast<double>(divide_up(plan.trajectories.size(), plan.smallest_subtree()) + 1);
  const double worthwhile = ticks * cost_per_tick(plan) / (kCoreRate * kLeastThreadSeconds);
  const int threads = static_cast<int>(std::clamp(std::min(worthwhile, subtrees), 1.0, limit + 0.0));
  Runners runners{{}, fmt::format("{}{} thread{})", name, threads, threads == 1 ? "" : "s")};
  for (int i = 0; i < threads; ++i) runners.all.push_back(make(plan));
  return runners;
}

/// The positions of this rank's own among `names`.
std::vector<std::size_t> divide_among_local_ranks(Communicator& ranks, const std::vector<std::string>& names) {
  ResourceLists lists;
  for (const std::string& text : ranks.gather_on_machine(fmt::to_string(fmt::join(names, "\n")))) {
    const std::vector<std::string_view> listed = text.empty() ? std::vector<std::string_view>() : split(text, '\n');
    lists.emplace_back(listed.begin(), listed.end());
  }
  return share_of_machine(lists, ranks.local_rank());
}

int thread_limit(const Execution& execution, Communicator& ranks) {
  if (execution.threads > 0 && ranks.size() == 1) return execution.threads;
  int cores = usable_cores();
  if (ranks.size() > 1) {
    const std::vector<std::string> names = each_of(allowed_cores(), [](int core) { return std::to_string(core); });
    const auto own = static_cast<int>(divide_among_local_ranks(ranks, names).size());
    // A cgroup's quota is divided in the same proportion.
    cores = std::max(static_cast<int>(divide_up(own * cores, std::ssize(names))), 1);
  }
  return execution.threads > 0 ? execution.threads : cores;
}

/// What a process may still use, in the order that it prefers.
class Placement {
 public:
  Placement(const Workload& workload, const Execution& execution, int threads, GpuAccess access)
      : workload_(workload),
        backend_(execution.backend),
        named_(execution.device.every || !execution.device.numbers.empty()),
        threads_(threads),
        access_(std::move(access)) {}

  /// Returns the identities of the cards that it would use.
  std::vector<std::string> look_for_gpus(const Execution& execution) {
    if (!wants_gpu()) return {};
    const cuda::GpuList& found = found_ = access_.find();
    if (found.gpus.empty() && backend_ == Backend::automatic && !named_) return {};
    numbers_ = device_numbers(execution, found);
    if (backend_ == Backend::automatic && !named_) {
      // Cards of one model get one answer, which counts once towards a compile.
      std::map<std::string, bool> is_faster;
      std::erase_if(numbers_, [&](int number) {
        const std::string& model = found.gpus[number].name;
        if (!is_faster.contains(model)) is_faster[model] = is_faster_than_cpu(number);
        return !is_faster[model];
      });
    }
    return each_of(numbers_, [&](int number) { return found.identities[number]; });
  }

  void keep_only(const std::vector<std::size_t>& positions) {
    numbers_ = each_of(positions, [&](std::size_t position) { return numbers_[position]; });
  }

  Runners runners() {
    while (!numbers_.empty()) {
      try {
        return with_reasons(on_gpus());
      } catch (const GpuFailure& failure) {
        exclude(failure);
      }
    }
    if (backend_ == Backend::cuda) return {{}, "nothing, for want of a GPU of their own"};
    if (backend_ == Backend::reference)
      return on_threads(workload_.plan, workload_.ticks * kReferenceSlowdown, threads_, "reference (",
                        make_reference_runner);
    return with_reasons(runners_on_target(workload_, threads_, cpu::best_target()));
  }

 private:
  /// Between the stages of a splitting the walkers go through the host, which short stages do not repay.
  [[nodiscard]] bool has_short_stages() const {
    constexpr std::int64_t kStepsOfALongStage = 1000;
    const Plan& plan = workload_.plan;
    return plan.estimate_count > 0 && (plan.exits.size() > 1 || plan.rows.steps < kStepsOfALongStage);
  }

  [[nodiscard]] bool wants_gpu() const {
    if (backend_ != Backend::automatic) return backend_ == Backend::cuda;
    return named_ ||
           (!has_functor_without_kernels(workload_.plan.study) && !workload_.with_keys && !has_short_stages() &&
            access_.choice->is_worth_starting(workload_.plan, workload_.ticks, threads_, access_.is_started()));
  }

  [[nodiscard]] bool is_faster_than_cpu(int number) const {
    const cuda::Device::Spec card = found_.spec(number);
    const double saved = seconds_on_cpu(workload_.plan, workload_.ticks, threads_) -
                         seconds_on_gpu(workload_.plan, workload_.ticks, card);
    if (saved <= 0) return false;
    const std::string source = cuda::source_for(workload_.plan, card.gpu, workload_.with_keys);
    return source.empty() || access_.is_compiled(source, card.gpu.architecture) ||
           access_.choice->is_worth_compiling(source, saved);
  }

  /// Compiles on another thread while this one starts the card. A failure is met again, and told, by the runner.
  [[nodiscard]] std::future<void> start_compiling(const Gpu& gpu) const {
    if (access_.is_started()) return {};
    std::string source = cuda::source_for(workload_.plan, gpu, workload_.with_keys);
    if (source.empty()) return {};
    return std::async(std::launch::async, access_.compile, std::move(source), gpu.architecture);
  }

  /// A back end and devices that were both named must all work. With the back end alone, any card will do.
  void exclude(const GpuFailure& failure) {
    std::erase(numbers_, failure.number());
    if (numbers_.empty()) access_.choice->note_failure();
    if (backend_ == Backend::cuda && (named_ || numbers_.empty())) {
      reasons_.emplace_back(failure.what());
      throw GpuFailure(failure.number(), fmt::to_string(fmt::join(reasons_, "; ")), "");
    }
    reasons_.push_back(failure.reason());
  }

  [[nodiscard]] Runners with_reasons(Runners runners) const {
    if (!reasons_.empty()) runners.description += fmt::format(", since {},", fmt::join(reasons_, " and "));
    return runners;
  }

  [[nodiscard]] Runners on_gpus() const {
    const Plan& plan = workload_.plan;
    const std::span<const int> used = std::span(numbers_).first(named_ ? numbers_.size() : 1);
    [[maybe_unused]] const std::future<void> compiling = start_compiling(found_.gpus[used.front()]);
    Runners runners;
    std::vector<std::string> names;
    for (const int number : used) {
      const std::shared_ptr<cuda::Device> device = access_.open(number);
      names.push_back(device->spec().gpu.name);
      runners.all.push_back(cuda::make_runner(plan, device, workload_.with_keys));
      // A second stream keeps the card busy while the first one's slice is folded, copied and merged.
      const Budget budget = runners.all.back()->budget();
      const double width = workload_.ticks / static_cast<double>(plan.ticks() * std::ssize(used));
      if (width > 2 * budget.fill && workload_.ticks * plan.cost() > budget.work / 4)
        runners.all.push_back(cuda::make_runner(plan, access_.open(number), workload_.with_keys));
    }
    runners.description = fmt::format("cuda ({})", fmt::join(names, ", "));
    runners.replace = [rest = *this](const GpuFailure& failure) mutable {
      rest.exclude(failure);
      return rest.runners();
    };
    return runners;
  }

  Workload workload_;
  Backend backend_;
  bool named_;
  int threads_;
  GpuAccess access_;
  cuda::GpuList found_;
  std::vector<int> numbers_;
  /// Why GPUs were passed over.
  std::vector<std::string> reasons_;
};

}  // namespace

std::vector<int> device_numbers(const Execution& execution, const cuda::GpuList& found) {
  std::vector<int> numbers = execution.device.numbers;
  if (numbers.empty()) {
    cuda::check_device_number(found, 0);
    for (const Gpu& gpu : found.gpus) numbers.push_back(gpu.number);
  }
  for (const int number : numbers) cuda::check_device_number(found, number);
  return numbers;
}

bool has_functor_without_kernels(const Study& study) {
  return study.functor && study.functor->float64.kernel == nullptr;
}

Runners runners_on_target(const Workload& workload, int threads, const cpu::Target& target) {
  return on_threads(workload.plan, workload.ticks, threads, fmt::format("cpu ({}, ", target.name), target.make_runner);
}

Runners choose_runners(const Workload& workload, const Execution& execution, Communicator& ranks,
                       const GpuAccess& gpus) {
  Placement placement(workload, execution, thread_limit(execution, ranks), gpus);
  std::vector<std::string> cards;
  collectively(ranks, [&] {
    const Study& study = workload.plan.study;
    if (study.functor && study.functor->float64.on_host == nullptr)
      refuse("the functor of a study that was read from a file cannot be run; set functor again");
    if (!has_values_of_data(study))
      refuse("a study that was read from a file has only the checksums of its data; set data again");
    cards = placement.look_for_gpus(execution);
  });
  if (ranks.size() > 1) placement.keep_only(divide_among_local_ranks(ranks, cards));
  Runners runners;
  collectively(ranks, [&] { runners = placement.runners(); });
  return runners;
}

Runners choose_runners(const Workload& workload, const Execution& execution, const GpuAccess& gpus) {
  SingleProcess process;
  return choose_runners(workload, execution, process, gpus);
}

void recover(Runners& runners, const GpuFailure& failure) {
  if (!runners.replace) throw failure;
  // The old ones go first, since they hold memory on cards that may be used again.
  runners.all.clear();
  runners = std::exchange(runners.replace, {})(failure);
}

Machine devices() {
  cuda::GpuList found = cuda::find_gpus();
  Machine machine{usable_cores(), {}, std::move(found.gpus), std::move(found.why_none)};
  for (const cpu::Target& target : cpu::supported_targets()) machine.simd_targets.emplace_back(target.name);
  return machine;
}

}  // namespace jostle

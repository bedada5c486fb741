#include "host/run/collective.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>

#include "host/run/ledger_bytes.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

constexpr char kInvalid = 'I';
constexpr char kInterrupted = 'S';
constexpr char kFailed = 'F';

std::string describe_failure(const std::function<void()>& step) {
  try {
    step();
    return {};
  } catch (const InvalidInput& error) {
    return kInvalid + std::string(error.what());
  } catch (const Interrupted&) {
    return {kInterrupted};
  } catch (const std::exception& error) {
    return kFailed + std::string(error.what());
  } catch (...) {
    return kFailed + std::string("the progress callback threw");
  }
}

/// Other ranks are waiting for this one's messages, so a failure here cannot be shared in an orderly way.
void or_abort(Communicator& ranks, const std::function<void()>& exchange) {
  if (ranks.size() == 1) return;
  if (const std::string failure = describe_failure(exchange); !failure.empty())
    ranks.abort(fmt::format("rank {}: {}", ranks.rank(), failure.substr(1)));
}

void send_shares(Communicator& ranks, Plan& plan, Ledger& ledger, double speed) {
  std::vector<double> speeds;
  for (const std::string& text : gather_texts(ranks, fmt::to_string(speed)))
    speeds.push_back(read_number(text).value());
  if (ranks.rank() != 0) {
    ledger = decode_ledger(ranks.receive(0), plan);
    return;
  }
  std::vector<std::vector<Task>> shares = partition(plan, std::move(ledger.pending), speeds);
  ledger.pending = std::move(shares[0]);
  for (int rank = 1; rank < ranks.size(); ++rank)
    ranks.send(rank, encode_ledger({Forest(plan), std::move(shares[rank])}, plan));
}

void collect(Communicator& ranks, Plan& plan, Ledger& ledger) {
  // A binomial tree, in which neighbours meet first: their subtrees are siblings, and merge into fewer.
  for (int distance = 1; distance < ranks.size(); distance *= 2) {
    if ((ranks.rank() & distance) != 0) {
      ranks.send(ranks.rank() - distance, encode_ledger(ledger, plan));
      ledger = {Forest(plan)};
      return;
    }
    if (ranks.rank() + distance >= ranks.size()) continue;
    Ledger other = decode_ledger(ranks.receive(ranks.rank() + distance), plan);
    ledger.done.add(std::move(other.done));
    ledger.pending.insert(ledger.pending.begin(), std::move_iterator(other.pending.begin()),
                          std::move_iterator(other.pending.end()));
  }
}

}  // namespace

void collectively(Communicator& ranks, const std::function<void()>& step) {
  if (ranks.size() == 1) return step();
  const std::string mine = describe_failure(step);
  const double failures = sum_over_ranks(ranks, mine.empty() ? 0 : 1);
  for (int rank = 0; rank < ranks.size() && failures > 0; ++rank) {
    std::string failure = mine;
    ranks.broadcast(rank, failure);
    if (failure.empty()) continue;
    const std::string message = (rank == 0 ? "" : fmt::format("rank {}: ", rank)) + failure.substr(1);
    if (failure[0] == kInterrupted) throw Interrupted();
    if (failure[0] == kInvalid) throw InvalidInput(message);
    throw Failure(message);
  }
}

double sum_over_ranks(Communicator& ranks, double mine) {
  ranks.begin_sum({mine});
  return ranks.finish_sum(true).value()[0];
}

std::vector<std::string> gather_texts(Communicator& ranks, const std::string& mine) {
  if (ranks.rank() != 0) {
    ranks.send(0, mine);
    return {};
  }
  std::vector<std::string> texts{mine};
  for (int rank = 1; rank < ranks.size(); ++rank) texts.push_back(ranks.receive(rank));
  return texts;
}

void StatusExchange::update(const RankStatus& mine) {
  using Numbers = std::array<double, sizeof(RankStatus) / sizeof(double)>;
  auto numbers = std::bit_cast<Numbers>(mine);
  if (!summing_) ranks_.begin_sum({numbers.begin(), numbers.end()});
  const std::optional<std::vector<double>> sum = ranks_.finish_sum(mine.busy == 0);
  summing_ = !sum;
  if (!sum) return;
  std::ranges::copy(*sum, numbers.begin());
  totals_ = std::bit_cast<RankStatus>(numbers);
}

void scatter(Communicator& ranks, Plan& plan, Ledger& ledger, double speed) {
  or_abort(ranks, [&] { send_shares(ranks, plan, ledger, speed); });
}

void gather(Communicator& ranks, Plan& plan, Ledger& ledger) {
  or_abort(ranks, [&] { collect(ranks, plan, ledger); });
}

}  // namespace jostle

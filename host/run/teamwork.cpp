#include "host/run/teamwork.hpp"

#include <iterator>

#include "host/files/ledger_bytes.hpp"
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

/// Other members are waiting for this one's messages, so a failure here cannot be shared in an orderly way.
void or_abort(Team& team, const std::function<void()>& exchange) {
  if (team.size() == 1) return;
  if (const std::string failure = describe_failure(exchange); !failure.empty())
    team.abort(fmt::format("rank {}: {}", team.rank(), failure.substr(1)));
}

void send_shares(Team& team, Plan& plan, Ledger& ledger) {
  if (team.rank() != 0) {
    ledger = decode_ledger(team.receive(0), plan);
    return;
  }
  std::vector<std::vector<Task>> hands = deal(plan, std::move(ledger.pending), team.size());
  ledger.pending = std::move(hands[0]);
  for (int rank = 1; rank < team.size(); ++rank)
    team.send(rank, encode_ledger({Forest(plan), std::move(hands[rank])}, plan));
}

void collect(Team& team, Plan& plan, Ledger& ledger) {
  // A binomial tree, in which neighbours meet first: their subtrees are siblings, and merge into fewer.
  for (int distance = 1; distance < team.size(); distance *= 2) {
    if ((team.rank() & distance) != 0) {
      team.send(team.rank() - distance, encode_ledger(ledger, plan));
      ledger = {Forest(plan)};
      return;
    }
    if (team.rank() + distance >= team.size()) continue;
    Ledger other = decode_ledger(team.receive(team.rank() + distance), plan);
    ledger.done.add(std::move(other.done));
    ledger.pending.insert(ledger.pending.begin(), std::move_iterator(other.pending.begin()),
                          std::move_iterator(other.pending.end()));
  }
}

}  // namespace

void together(Team& team, const std::function<void()>& step) {
  if (team.size() == 1) return step();
  const std::string mine = describe_failure(step);
  team.begin_sum({mine.empty() ? 0.0 : 1.0});
  const double failures = team.finish_sum(true).value_or(Team::Totals{})[0];
  for (int rank = 0; rank < team.size() && failures > 0; ++rank) {
    std::string failure = mine;
    team.broadcast(rank, failure);
    if (failure.empty()) continue;
    const std::string message = (rank == 0 ? "" : fmt::format("rank {}: ", rank)) + failure.substr(1);
    if (failure[0] == kInterrupted) throw Interrupted();
    if (failure[0] == kInvalid) throw InvalidInput(message);
    throw Failure(message);
  }
}

void scatter(Team& team, Plan& plan, Ledger& ledger) {
  or_abort(team, [&] { send_shares(team, plan, ledger); });
}

void gather(Team& team, Plan& plan, Ledger& ledger) {
  or_abort(team, [&] { collect(team, plan, ledger); });
}

}  // namespace jostle

// One study over the ranks of a communicator. It is compiled with your MPI, so the library itself depends on none.
// CMake: find_package(jostle COMPONENTS mpi), and link jostle::mpi.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>

#include "jostle/communicator.hpp"

namespace jostle {

/// Only the calling thread calls MPI, so MPI_THREAD_FUNNELED is enough. Errors of MPI itself end the job.
class MpiCommunicator final : public Communicator {
 public:
  /// Collective. It works on a duplicate, so its messages never meet the caller's.
  explicit MpiCommunicator(MPI_Comm communicator) {
    MPI_Comm_dup(communicator, &world_);
    MPI_Comm_set_errhandler(world_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(world_, &rank_);
    MPI_Comm_size(world_, &size_);
    MPI_Comm_split_type(world_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine_);
    MPI_Comm_rank(machine_, &local_rank_);
    MPI_Comm_size(machine_, &local_size_);
  }
  ~MpiCommunicator() override {
    MPI_Comm_free(&machine_);
    MPI_Comm_free(&world_);
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int local_rank() const override { return local_rank_; }

  void send(int to, const std::string& bytes) override {
    const std::uint64_t size = bytes.size();
    MPI_Send(&size, 1, MPI_UINT64_T, to, 0, world_);
    in_pieces(bytes, [&](const char* piece, int count) { MPI_Send(piece, count, MPI_BYTE, to, 0, world_); });
  }

  std::string receive(int from) override {
    std::uint64_t size = 0;
    MPI_Recv(&size, 1, MPI_UINT64_T, from, 0, world_, MPI_STATUS_IGNORE);
    std::string bytes(size, '\0');
    in_pieces(bytes,
              [&](char* piece, int count) { MPI_Recv(piece, count, MPI_BYTE, from, 0, world_, MPI_STATUS_IGNORE); });
    return bytes;
  }

  void broadcast(int from, std::string& bytes) override {
    std::uint64_t size = bytes.size();
    MPI_Bcast(&size, 1, MPI_UINT64_T, from, world_);
    bytes.resize(size);
    in_pieces(bytes, [&](char* piece, int count) { MPI_Bcast(piece, count, MPI_BYTE, from, world_); });
  }

  std::vector<std::string> gather_on_machine(const std::string& mine) override {
    int longest = static_cast<int>(mine.size()) + 1;
    MPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_INT, MPI_MAX, machine_);
    std::string padded = mine;
    padded.resize(longest);
    std::string all(padded.size() * local_size_, '\0');
    MPI_Allgather(padded.data(), longest, MPI_CHAR, all.data(), longest, MPI_CHAR, machine_);
    std::vector<std::string> texts;
    for (std::size_t at = 0; at < all.size(); at += padded.size()) texts.emplace_back(&all[at]);
    return texts;
  }

  void begin_sum(std::vector<double> mine) override {
    totals_ = std::move(mine);
    MPI_Iallreduce(MPI_IN_PLACE, totals_.data(), static_cast<int>(totals_.size()), MPI_DOUBLE, MPI_SUM, world_, &sum_);
  }

  std::optional<std::vector<double>> finish_sum(bool wait) override {
    int finished = 1;
    if (wait) {
      MPI_Wait(&sum_, MPI_STATUS_IGNORE);
    } else {
      MPI_Test(&sum_, &finished, MPI_STATUS_IGNORE);
    }
    return finished != 0 ? std::optional(totals_) : std::nullopt;
  }

  void abort(const std::string& message) override {
    std::fprintf(stderr, "jostle: %s\n", message.c_str());
    MPI_Abort(world_, 1);
  }

 private:
  /// MPI counts are ints.
  static void in_pieces(auto& bytes, auto transfer) {
    constexpr std::size_t kPiece = std::size_t{1} << 30;
    for (std::size_t at = 0; at < bytes.size(); at += kPiece)
      transfer(bytes.data() + at, static_cast<int>(std::min(kPiece, bytes.size() - at)));
  }

  MPI_Comm world_ = MPI_COMM_NULL, machine_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1, local_rank_ = 0, local_size_ = 1;
  std::vector<double> totals_;
  MPI_Request sum_ = MPI_REQUEST_NULL;
};

/// Collective. Rank 0 gets the result, and alone reads and writes the checkpoint.
inline std::optional<Result> simulate(const Study& study, const Execution& execution, MPI_Comm communicator) {
  MpiCommunicator ranks(communicator);
  return simulate(study, execution, ranks);
}

}  // namespace jostle

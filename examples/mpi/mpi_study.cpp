// One study over the ranks of your own communicator gives the same bytes as one process: mpiexec -n 3 mpi_study 3
#include <iostream>
#include <jostle/jostle.hpp>
#include <jostle/mpi.hpp>
#include <sstream>
#include <string>

namespace {

std::string json_of(const jostle::Result& result) {
  std::ostringstream json;
  jostle::print(json, result, jostle::Format::json);
  return json.str();
}

bool matches_one_process(MPI_Comm communicator) {
  const jostle::Study study{.noise = 1,
                            .x0 = -1,
                            .steps = 200,
                            .trajectories = 50'003,
                            .record_every = 20,
                            .loss = "(x^2-1)^2/4",
                            .sweep = {{"beta", {0, 0.9}}}};
  const jostle::Execution execution{.threads = 1};
  const std::optional<jostle::Result> shared = jostle::simulate(study, execution, communicator);

  int rank = 0;
  MPI_Comm_rank(communicator, &rank);
  if (rank != 0) return !shared;
  const bool same = shared && json_of(*shared) == json_of(jostle::simulate(study, execution));
  std::cout << (same ? "The ranks give" : "FAILED: the ranks do not give") << " the same bytes as one process\n";
  return same;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0, rank = 0, size = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  // A launcher from another MPI starts separate worlds of one, each of which would pass the comparison.
  bool passed = argc == 2 && argv[1] == std::to_string(size);
  if (passed) {
    // Any communicator will do: this one has the ranks in reverse.
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, size - rank, &reversed);
    passed = matches_one_process(reversed);
    MPI_Comm_free(&reversed);
  } else if (rank == 0) {
    std::cerr << "FAILED: the one argument must be the number of ranks, and there are " << size << '\n';
  }
  MPI_Finalize();
  return passed ? 0 : 1;
}

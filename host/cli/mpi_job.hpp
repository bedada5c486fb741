#pragma once

#include <functional>

#include "jostle/communicator.hpp"

namespace jostle::cli {

/// Runs `work` on each rank of MPI_COMM_WORLD. `report` prints the exception in flight and gives its exit code; a
/// failure on any rank ends the whole job with that code.
int run_mpi_job(const std::function<void(Communicator&)>& work, int (*report)());

}  // namespace jostle::cli

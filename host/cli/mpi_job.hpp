#pragma once

#include <functional>

#include "jostle/communicator.hpp"

namespace jostle::cli {

/// Runs `work` on each rank of MPI_COMM_WORLD. `report` prints the exception in flight and gives its exit code; a
/// failure on any rank ends the whole job with that code.
int run_mpi_job(const std::function<void(Communicator&)>& work, int (*report)());

/// The same, in the module that links MPI. Only a job loads it, since MPI's libraries are slow to load.
extern "C" JOSTLE_API int jostle_run_mpi_job(const std::function<void(Communicator&)>& work, int (*report)());

}  // namespace jostle::cli
